---
# Under --limit, localhost alone would be dropped.
- name: Find the hosts of the names to retire
  hosts: "{{ 'localhost,all' if ansible_limit is defined else 'localhost' }}"
  gather_facts: false
  strategy: linear
  vars:
    _nodecert_playbook: decommission
  tasks:
    - name: Check the controller
      ansible.builtin.import_role:
        name: nodecert.enrolment.diagnose
        tasks_from: require
        rolespec_validate: false

    - name: Look the names up in the inventory  # noqa: run-once[task]
      nodecert.enrolment.plan:
        what: hosts_of_names
      delegate_to: localhost
      run_once: true
      register: _nodecert_named

    - name: Name the hosts to examine  # noqa: run-once[task]
      ansible.builtin.set_fact:
        _nodecert_named_hosts: "{{ _nodecert_named.pattern }}"
      delegate_to: localhost
      delegate_facts: true
      run_once: true

- name: See whether their agents still work
  hosts: "{{ hostvars.localhost._nodecert_named_hosts | default('!all') }}"
  connection: nodecert.enrolment.auto_ssh
  gather_facts: false
  strategy: linear
  vars:
    _nodecert_playbook: decommission
  tasks:
    - name: Examine the node
      nodecert.enrolment.examine:
      register: _nodecert_examined
      ignore_errors: true
      ignore_unreachable: true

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
