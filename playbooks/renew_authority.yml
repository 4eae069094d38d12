---
- name: Find what each authority has to renew
  hosts: "{{ nodecert_hosts | default('all', true) }}"
  connection: nodecert.enrolment.auto_ssh
  gather_facts: false
  strategy: linear
  vars:
    _nodecert_playbook: renew_authority
    _nodecert_renews_authority: true
  tasks:
    # The actions check the variables themselves, which saves a task for every host.
    - name: Diagnose and plan
      ansible.builtin.import_role:
        name: nodecert.enrolment.reenrol
        tasks_from: plan
        rolespec_validate: false

    - name: Name the hosts that have work to be done  # noqa: run-once[task]
      ansible.builtin.set_fact:
        _nodecert_planned: "{{ _nodecert_plan.pattern }}"
      delegate_to: localhost
      delegate_facts: true
      run_once: true

# Even a skipped task would start a process for each of the other hosts.
- name: Renew
  hosts: "{{ hostvars.localhost._nodecert_planned | default('!all') }}"
  connection: nodecert.enrolment.auto_ssh
  gather_facts: false
  strategy: linear
  vars:
    _nodecert_playbook: renew_authority
    _nodecert_renews_authority: true
  tasks:
    - name: Renew
      ansible.builtin.import_role:
        name: nodecert.enrolment.reenrol
        tasks_from: renew
        rolespec_validate: false

# A play of its own runs even if no host matched. Under --limit, localhost alone would be dropped.
- name: Report
  hosts: "{{ 'localhost,all' if ansible_limit is defined else 'localhost' }}"
  gather_facts: false
  strategy: linear
  vars:
    _nodecert_playbook: renew_authority
    _nodecert_renews_authority: true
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
