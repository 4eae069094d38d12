---
# The only task that a healthy host pays for. A host that fails here stays in the report.
- name: Examine the node
  nodecert.enrolment.fleet_examine:
  register: _nodecert_examined
  ignore_errors: true
  ignore_unreachable: true

- name: Find the authorities to consult  # noqa: run-once[task]
  nodecert.enrolment.fleet_survey:
  delegate_to: localhost
  run_once: true
  register: _nodecert_survey

- name: Read the authority's records over verified TLS  # noqa: run-once[task]
  nodecert.enrolment.fleet_consult:
    question: "{{ _nodecert_question.id }}"
  delegate_to: "{{ _nodecert_question.delegate }}"
  run_once: true
  # Without an answer, that authority's hosts are held.
  register: _nodecert_consulted
  ignore_errors: true
  ignore_unreachable: true
  loop: "{{ _nodecert_survey.questions }}"
  loop_control:
    loop_var: _nodecert_question
    label: "{{ _nodecert_question.agent }}"
