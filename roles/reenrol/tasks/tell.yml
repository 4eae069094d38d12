---
- name: Keep the retired names in nodecert_retired  # noqa: run-once[task] var-naming[no-role-prefix]
  ansible.builtin.set_fact:
    nodecert_retired: "{{ _nodecert_report.retired }}"
  delegate_to: localhost
  run_once: true
  changed_when: _nodecert_report.retired | length > 0
  notify: nodecert names retired

# A failure further on must not cost the handlers their run.
- name: Run the handlers now
  ansible.builtin.meta: flush_handlers
