---
- name: Keep the host's report entry in nodecert_result  # noqa: var-naming[no-role-prefix]
  nodecert.enrolment.host_result:
  delegate_to: localhost
  register: nodecert_result

- name: Fail a host that needs attention
  nodecert.enrolment.host_result:
    fail: true
  delegate_to: localhost
  when: inventory_hostname in _nodecert_conclusion.failing
