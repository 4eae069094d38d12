---
- name: Find out which way in works for each host
  hosts: "{{ nodecert_hosts | default('all', true) }}"
  connection: nodecert.enrolment.auto_ssh
  gather_facts: false
  strategy: linear
  tasks:
    - name: Check the controller
      ansible.builtin.import_role:
        name: nodecert.enrolment.diagnose
        tasks_from: require
        rolespec_validate: false

    # A host whose check cannot even start stays in the report.
    - name: Walk the way in, from the controller
      nodecert.enrolment.connection_info:
      register: _nodecert_way_in
      ignore_errors: true
      ignore_unreachable: true

# A play of its own runs even if no host matched. Under --limit, localhost alone would be dropped.
- name: Report
  hosts: "{{ 'localhost,all' if ansible_limit is defined else 'localhost' }}"
  gather_facts: false
  strategy: linear
  vars:
    _nodecert_playbook: check_connection
  tasks:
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
