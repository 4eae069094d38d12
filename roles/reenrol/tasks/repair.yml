---
- name: Examine the nodes and their authorities
  ansible.builtin.import_role:
    name: nodecert.enrolment.diagnose
    tasks_from: examine
    rolespec_validate: false

- name: Plan the repair  # noqa: run-once[task]
  nodecert.enrolment.fleet_plan:
  delegate_to: localhost
  run_once: true
  register: _nodecert_plan

# Hosts with the same batch number share one include, and includes run one after the other.
- name: Repair, batch by batch
  ansible.builtin.include_tasks: batch.yml
  loop: "{{ _nodecert_plan.hosts[inventory_hostname].batch | default([]) }}"
  loop_control:
    loop_var: _nodecert_batch
