---
- name: Judge the fleet as the steps left it  # noqa: run-once[task]
  nodecert.enrolment.report:
    of_role: true
  delegate_to: localhost
  run_once: true
  register: _nodecert_report

- name: Find the hosts whose work is not done  # noqa: run-once[task]
  nodecert.enrolment.conclude:
  delegate_to: localhost
  run_once: true
  register: _nodecert_conclusion
