---
# A failure is noted in the host's progress and ends its repair. The host stays in the play, to be examined again.
- name: Take the next steps on the node
  nodecert.enrolment.node_steps:
  register: _nodecert_on_node
  ignore_errors: true
  ignore_unreachable: true

- name: Take the next steps at the authority  # noqa: run-once[task]
  nodecert.enrolment.authority_steps:
    hosts: "{{ _nodecert_work.hosts }}"
  delegate_to: "{{ _nodecert_work.delegate }}"
  run_once: true
  register: _nodecert_at_authority
  ignore_errors: true
  ignore_unreachable: true
  loop: "{{ _nodecert_plan.rounds[_nodecert_batch][_nodecert_round] }}"
  loop_control:
    loop_var: _nodecert_work
    label: "{{ _nodecert_work.hosts[:10] | join(', ') }}"
