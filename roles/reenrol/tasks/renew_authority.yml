---
- name: Renew what is due at each authority
  vars:
    _nodecert_renews_authority: true
  block:
    - name: Diagnose and plan
      ansible.builtin.import_tasks: plan.yml

    - name: Renew
      ansible.builtin.import_tasks: renew.yml

    - name: Judge the authorities as the renewal left them
      ansible.builtin.import_tasks: judge.yml

    - name: Give each host its result
      ansible.builtin.import_role:
        name: nodecert.enrolment.diagnose
        tasks_from: result
        rolespec_validate: false
