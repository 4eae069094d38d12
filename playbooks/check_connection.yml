---
- name: Find out which way in works for each host
  hosts: "{{ nodecert_hosts | default('all', true) }}"
  connection: nodecert.enrolment.auto_ssh
  gather_facts: false
  strategy: linear
  tasks:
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
    - name: Collect the results  # noqa: run-once[task]
      nodecert.enrolment.fleet_connections:
      delegate_to: localhost
      run_once: true

    - name: Report
      ansible.builtin.import_role:
        name: nodecert.enrolment.diagnose
        tasks_from: report
        rolespec_validate: false
