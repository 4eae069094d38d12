---
# No node is contacted, so no task runs for each host. Under --limit, localhost alone would be dropped.
- name: Retire Puppet names for good
  hosts: "{{ 'localhost,all' if ansible_limit is defined else 'localhost' }}"
  connection: nodecert.enrolment.auto_ssh
  gather_facts: false
  strategy: linear
  vars:
    _nodecert_playbook: decommission
  tasks:
    - name: Retire the names
      ansible.builtin.import_role:
        name: nodecert.enrolment.reenrol
        tasks_from: retire
        rolespec_validate: false

    - name: Report
      ansible.builtin.import_role:
        name: nodecert.enrolment.diagnose
        tasks_from: report
        rolespec_validate: false

    - name: Tell the handlers
      ansible.builtin.import_role:
        name: nodecert.enrolment.reenrol
        tasks_from: tell
        rolespec_validate: false

    - name: Fail if a name was not retired
      nodecert.enrolment.host_result:
        fail: true
      when: inventory_hostname in _nodecert_conclusion.failing
