---
- name: Diagnose and plan
  ansible.builtin.import_tasks: plan.yml

- name: Repair
  ansible.builtin.import_tasks: repair.yml

- name: Judge the fleet as the repair left it  # noqa: run-once[task]
  nodecert.enrolment.fleet_judge:
  delegate_to: localhost
  run_once: true

- name: Take this host's verdict
  nodecert.enrolment.fleet_entry:
  register: _nodecert_outcome

- name: Keep it in nodecert_result
  ansible.builtin.set_fact:
    nodecert_result: "{{ _nodecert_outcome.entry }}"

- name: Fail a host that is not enrolled
  ansible.builtin.fail:
    msg: "{{ _nodecert_outcome.reasons }}"
  when: not _nodecert_outcome.enrolled
