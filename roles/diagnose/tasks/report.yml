---
- name: Judge the fleet and write the report  # noqa: run-once[task]
  nodecert.enrolment.fleet_report:
    playbook: "{{ _nodecert_playbook | default('diagnose') }}"
    may_be_empty: "{{ _nodecert_may_be_empty | default(false) }}"
  run_once: true
