---
- name: Check the controller
  ansible.builtin.import_tasks: require.yml

# The only task that a healthy host pays for. A host that fails here stays in the report.
- name: Examine the node
  nodecert.enrolment.examine:
  register: _nodecert_examined
  ignore_errors: true
  ignore_unreachable: true

- name: Ask the authorities
  ansible.builtin.import_tasks: ask.yml
