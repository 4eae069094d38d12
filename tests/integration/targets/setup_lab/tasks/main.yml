---
- name: Make sure that the lab is installed
  ansible.builtin.assert:
    that: (setup_lab_root ~ '/.venv/bin/pytest') is exists
    fail_msg: The lab is not installed. Run `make test-setup` in the collection's folder first.
    quiet: true

- name: Make sure that loopback is the only network
  ansible.builtin.assert:
    that: lookup('ansible.builtin.pipe', 'ip -oneline address show up scope global') == ''
    fail_msg: This target starts servers. Run `tests/lab/sandbox.sh ansible-test integration` instead.
    quiet: true

- name: Make a folder for it
  ansible.builtin.tempfile:
    state: directory
  register: setup_lab_folder
  notify: Stop the lab

- name: Start a CA with a few nodes, on loopback
  ansible.builtin.command:
    argv: ["{{ setup_lab_root }}/.venv/bin/python", -m, lab.for_target, "{{ setup_lab_folder.path }}"]
    chdir: "{{ setup_lab_root }}/tests"
  environment:
    NODECERT_SANDBOX: "1"
  async: 600
  poll: 0
  changed_when: true

- name: Wait for it
  ansible.builtin.wait_for:
    path: "{{ setup_lab_folder.path }}/variables.json"
    timeout: 90

- name: Read its variables
  ansible.builtin.include_vars: "{{ setup_lab_folder.path }}/variables.json"
