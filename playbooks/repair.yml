---
- name: Make the smallest safe repair of each node
  hosts: "{{ nodecert_hosts | default('all', true) }}"
  connection: nodecert.enrolment.auto_ssh
  gather_facts: false
  strategy: linear
  vars:
    _nodecert_playbook: repair
  tasks:
    # The actions check the variables themselves, which saves a task for every host.
    - name: Diagnose and plan
      ansible.builtin.import_role:
        name: nodecert.enrolment.reenrol
        tasks_from: plan
        rolespec_validate: false

    # Even a skipped task would start a process for each of them.
    - name: Leave the hosts that have nothing to be done
      ansible.builtin.meta: end_host
      when: inventory_hostname not in _nodecert_plan.hosts

    - name: Repair
      ansible.builtin.import_role:
        name: nodecert.enrolment.reenrol
        tasks_from: repair
        rolespec_validate: false

# A play of its own runs even if no host matched. It has every host, so that the recap fails those at fault.
- name: Report
  hosts: localhost,all
  gather_facts: false
  strategy: linear
  vars:
    _nodecert_playbook: repair
  tasks:
    - name: Report
      ansible.builtin.import_role:
        name: nodecert.enrolment.diagnose
        tasks_from: finish
        rolespec_validate: false
