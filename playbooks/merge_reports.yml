---
# Under --limit, localhost alone would be dropped.
- name: Merge the reports of several jobs into one
  hosts: "{{ 'localhost,all' if ansible_limit is defined else 'localhost' }}"
  gather_facts: false
  strategy: linear
  vars:
    _nodecert_playbook: merge_reports
  tasks:
    - name: Check the controller
      ansible.builtin.import_role:
        name: nodecert.enrolment.diagnose
        tasks_from: require
        rolespec_validate: false

    # The hosts of a copy that is gone become unknown.
    - name: Read the copies that earlier jobs of the workflow made  # noqa: run-once[task]
      ansible.builtin.slurp:
        src: "{{ lookup('ansible.builtin.vars', item).path }}"
      delegate_to: "{{ lookup('ansible.builtin.vars', item).host }}"
      become: false
      run_once: true
      loop: "{{ query('ansible.builtin.varnames', '^nodecert_report_copy_') }}"
      register: _nodecert_fetched
      ignore_errors: true
      ignore_unreachable: true

    - name: Merge, and look for names and keys that are shared across reports  # noqa: run-once[task]
      nodecert.enrolment.merge:
        expected: "{{ query('ansible.builtin.inventory_hostnames', nodecert_hosts | default('all', true)) }}"
      delegate_to: localhost
      run_once: true

    - name: Report
      ansible.builtin.import_role:
        name: nodecert.enrolment.diagnose
        tasks_from: finish
        rolespec_validate: false

- name: Fail the hosts that need attention
  hosts: "{{ hostvars.localhost._nodecert_failing | default('!all') }}"
  gather_facts: false
  strategy: linear
  tasks:
    - name: Say why
      nodecert.enrolment.host_result:
        fail: true
