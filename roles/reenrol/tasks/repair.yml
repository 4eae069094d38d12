---
# Hosts with the same batch number share one include, and includes run one after the other.
- name: Repair, batch by batch
  ansible.builtin.include_tasks: batch.yml
  loop: "{{ _nodecert_plan.hosts[inventory_hostname].batch | default([]) }}"
  loop_control:
    loop_var: _nodecert_batch
