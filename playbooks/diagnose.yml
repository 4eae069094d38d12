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

# A play of its own runs even if no host matched. Under --limit, localhost alone would be dropped.
- name: Report
  hosts: "{{ 'localhost,all' if ansible_limit is defined else 'localhost' }}"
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

- name: Fail the hosts that need attention
  hosts: "{{ hostvars.localhost._nodecert_failing | default('!all') }}"
  gather_facts: false
  strategy: linear
  tasks:
    - name: Say why
      nodecert.enrolment.host_result:
        fail: true
