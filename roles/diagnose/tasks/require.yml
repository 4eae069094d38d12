---
# Ansible only warns of meta/runtime.yml, and the plugins would then fail with an error that names no cause.
- name: Require a supported ansible-core  # noqa: run-once[task]
  ansible.builtin.fail:
    msg: >-
      nodecert.enrolment needs ansible-core 2.16 or later, and this is {{ ansible_version.full }}. In AWX, give the
      project or the template a newer execution environment. The collection's execution-environment.yml builds one.
  when: (ansible_version.major, ansible_version.minor) < (2, 16)
  delegate_to: localhost
  run_once: true
