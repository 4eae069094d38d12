---
- name: Say that the key has changed
  ansible.builtin.debug:
    msg: >-
      The node has a new key. Restart or refresh what copies or reuses it. With Puppet, that can be a long-running
      agent, PuppetDB, Foreman, Choria, Icinga or Bacula.
  listen: nodecert key changed
