---
- name: Say that the key has changed
  ansible.builtin.debug:
    msg: >-
      The node has a new key. Restart or refresh what copies or reuses it: a long-running agent, PuppetDB, Foreman,
      Choria, Icinga, Bacula.
  listen: nodecert key changed
