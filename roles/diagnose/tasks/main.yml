---
- name: Examine the nodes and their authorities
  ansible.builtin.import_tasks: examine.yml

- name: Report
  ansible.builtin.import_tasks: report.yml

- name: Give each host its result
  ansible.builtin.import_tasks: result.yml
