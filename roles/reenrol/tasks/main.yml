---
- name: Diagnose and plan
  ansible.builtin.import_tasks: plan.yml

- name: Repair
  ansible.builtin.import_tasks: repair.yml

- name: Judge the fleet as the repair left it
  ansible.builtin.import_tasks: judge.yml

- name: Give each host its result
  ansible.builtin.import_role:
    name: nodecert.enrolment.diagnose
    tasks_from: result
    rolespec_validate: false
