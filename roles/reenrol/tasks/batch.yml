---
# Ansible cannot repeat until done, so the plan has counted the rounds.
- name: Take the batch's steps, round by round
  ansible.builtin.include_tasks: round.yml
  loop: "{{ range(_nodecert_plan.rounds[_nodecert_batch] | length) | list }}"
  loop_control:
    loop_var: _nodecert_round

- name: Examine the node again, and tell of a new key
  nodecert.enrolment.examine:
    after_repair: true
  notify: nodecert key changed
  register: _nodecert_examined_again
  ignore_errors: true
  ignore_unreachable: true
