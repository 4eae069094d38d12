---
# Without delegate_to, a bad connection variable of the first host would fail a task that runs once.
- name: Find the authorities to ask  # noqa: run-once[task]
  nodecert.enrolment.plan:
    what: questions
    retire: "{{ _nodecert_retire | default(false) }}"
  delegate_to: localhost
  run_once: true
  register: _nodecert_asking

- name: Read the authority's records over verified TLS  # noqa: run-once[task]
  nodecert.enrolment.read_authority:
    question: "{{ _nodecert_question.id }}"
  delegate_to: "{{ _nodecert_question.delegate }}"
  run_once: true
  # Without an answer, that authority's hosts are held.
  register: _nodecert_asked
  ignore_errors: true
  ignore_unreachable: true
  loop: "{{ _nodecert_asking.questions }}"
  loop_control:
    loop_var: _nodecert_question
    label: "{{ _nodecert_question.agent }}"
