---
# Without delegate_to, a bad connection variable of the first host would fail a task that runs once.
- name: Judge the fleet and write the report  # noqa: run-once[task]
  nodecert.enrolment.report:
  delegate_to: localhost
  run_once: true
  register: _nodecert_report

# A failure is put off to the last task, so that the summary is not lost too.
- name: Copy the report to the report host  # noqa: run-once[task]
  ansible.builtin.copy:
    src: "{{ _nodecert_copy.src }}"
    dest: "{{ _nodecert_copy.dest }}"
    mode: "0644"
  delegate_to: "{{ _nodecert_copy.host }}"
  become: false
  check_mode: false
  diff: false
  run_once: true
  loop: "{{ _nodecert_report.copies }}"
  loop_control:
    loop_var: _nodecert_copy
    label: "{{ _nodecert_copy.src | basename }}"
  register: _nodecert_copied
  changed_when: false
  ignore_errors: true
  ignore_unreachable: true

- name: Hand the summary and the plan to later jobs  # noqa: run-once[task]
  ansible.builtin.set_stats:
    data: "{{ _nodecert_report.artifacts }}"
    aggregate: false
  delegate_to: localhost
  run_once: true

- name: Sum up  # noqa: run-once[task]
  nodecert.enrolment.conclude:
  delegate_to: localhost
  run_once: true
  register: _nodecert_conclusion
