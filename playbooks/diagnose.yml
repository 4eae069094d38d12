---
- name: Find out why nodes cannot get or use their certificate
  hosts: "{{ nodecert_hosts | default('all', true) }}"
  connection: nodecert.enrolment.auto_ssh
  gather_facts: false
  strategy: linear
  vars:
    _nodecert_playbook: diagnose
  tasks:
    # The actions check the variables themselves, which saves a task for every host.
    - name: Examine the nodes and their authorities
      ansible.builtin.import_role:
        name: nodecert.enrolment.diagnose
        tasks_from: examine
        rolespec_validate: false

# A play of its own runs even if no host matched. It has every host, so that the recap fails those at fault.
- name: Report
  hosts: localhost,all
  gather_facts: false
  strategy: linear
  vars:
    _nodecert_playbook: diagnose
  tasks:
    - name: Report
      ansible.builtin.import_role:
        name: nodecert.enrolment.diagnose
        tasks_from: finish
        rolespec_validate: false
