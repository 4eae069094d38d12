---
# Hosts with the same batch number share one include, and includes run one after the other.
- name: Repair, batch by batch
  ansible.builtin.include_tasks: batch.yml
  loop: "{{ _nodecert_plan.hosts[inventory_hostname].first | default([]) }}"
  loop_control:
    loop_var: _nodecert_batch

- name: Repair, one by one, the working nodes that a failure could take down
  ansible.builtin.include_tasks: batch.yml
  loop: "{{ _nodecert_plan.hosts[inventory_hostname].last | default([]) }}"
  loop_control:
    loop_var: _nodecert_batch
