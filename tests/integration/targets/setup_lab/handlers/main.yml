---
- name: Stop the lab
  ansible.builtin.file:
    path: "{{ setup_lab_folder.path }}"
    state: absent
