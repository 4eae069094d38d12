---
- name: Examine the nodes and their authorities
  ansible.builtin.import_role:
    name: nodecert.enrolment.diagnose
    tasks_from: examine
    rolespec_validate: false

- name: Plan the repair  # noqa: run-once[task]
  nodecert.enrolment.plan:
    what: batches
  delegate_to: localhost
  run_once: true
  register: _nodecert_plan
