---
# For the collection's own playbooks, whose last play fails these hosts and so costs the others nothing.
- name: Report
  ansible.builtin.import_tasks: report.yml

- name: Name the hosts that need attention  # noqa: run-once[task]
  ansible.builtin.set_fact:
    _nodecert_failing: "{{ _nodecert_conclusion.pattern }}"
    _nodecert_planned: "!all"
  delegate_to: localhost
  delegate_facts: true
  run_once: true
