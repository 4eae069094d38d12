---
- name: Say that keys have changed  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: >-
      Where a node has a new key, restart or refresh what copies or reuses it. With Puppet, that can be a
      long-running agent, PuppetDB, Foreman, Choria, Icinga or Bacula.
  run_once: true
  listen: nodecert key changed

- name: Say which names are retired  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: "Clear these from PuppetDB, Foreman and whatever else knows them: {{ nodecert_retired | join(', ') }}"
  run_once: true
  listen: nodecert names retired
