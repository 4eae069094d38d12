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

- name: Say that an authority has new files  # noqa: run-once[task]
  ansible.builtin.debug:
    msg: >-
      Restart or refresh whatever else uses or copies the renewed files, such as Foreman, PostgreSQL or a load
      balancer. If a Puppet CA or its CRL was renewed, run the repair playbook, which hands them to the agents.
  run_once: true
  listen: nodecert authority renewed
