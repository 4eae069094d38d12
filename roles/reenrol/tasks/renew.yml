---
- name: Renew the authorities
  ansible.builtin.import_tasks: repair.yml

- name: Examine the authorities once all are renewed, and tell of the new files
  nodecert.enrolment.examine:
    after_renewal: true
  notify: nodecert authority renewed
  register: _nodecert_examined_again
  ignore_errors: true
  ignore_unreachable: true

# A failure further on must not cost the handlers their run.
- name: Run the handlers now
  ansible.builtin.meta: flush_handlers
