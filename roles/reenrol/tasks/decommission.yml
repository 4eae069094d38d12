---
- name: Retire the names
  ansible.builtin.import_tasks: retire.yml

- name: Judge the names as the CA has them now
  ansible.builtin.import_tasks: judge.yml

- name: Tell the handlers
  ansible.builtin.import_tasks: tell.yml

- name: Fail if a name was not retired
  nodecert.enrolment.host_result:
    fail: true
  delegate_to: localhost
  when: inventory_hostname in _nodecert_conclusion.failing
