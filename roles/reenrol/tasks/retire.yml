---
- name: Check the controller
  ansible.builtin.import_role:
    name: nodecert.enrolment.diagnose
    tasks_from: require
    rolespec_validate: false

- name: Find the inventory's hosts of these names  # noqa: run-once[task]
  nodecert.enrolment.plan:
    what: hosts_of_names
  delegate_to: localhost
  run_once: true
  register: _nodecert_named

# The playbook has examined them side by side already. A role cannot add hosts to its play.
- name: See whether their agents still work  # noqa: run-once[task]
  nodecert.enrolment.examine:
    of: "{{ _nodecert_host }}"
  delegate_to: "{{ _nodecert_host }}"
  run_once: true
  register: _nodecert_examined
  ignore_errors: true
  ignore_unreachable: true
  loop: "{{ _nodecert_named.hosts }}"
  loop_control:
    loop_var: _nodecert_host

- name: Ask the CA about the names
  ansible.builtin.import_role:
    name: nodecert.enrolment.diagnose
    tasks_from: ask
    rolespec_validate: false
  vars:
    _nodecert_retire: true

- name: Plan their retirement  # noqa: run-once[task]
  nodecert.enrolment.plan:
    what: batches
  delegate_to: localhost
  run_once: true
  register: _nodecert_plan

# The names are one batch.
- name: Revoke and delete  # noqa: run-once[task]
  nodecert.enrolment.authority_steps:
    hosts: "{{ _nodecert_work.hosts }}"
  delegate_to: "{{ _nodecert_work.delegate }}"
  run_once: true
  register: _nodecert_at_authority
  ignore_errors: true
  ignore_unreachable: true
  loop: "{{ _nodecert_plan.rounds | flatten }}"
  loop_control:
    loop_var: _nodecert_work
    label: "{{ _nodecert_work.hosts[:10] | join(', ') }}"

- name: Call off the unfinished repairs of their hosts  # noqa: run-once[task]
  nodecert.enrolment.node_steps:
    of: "{{ _nodecert_name }}"
  delegate_to: "{{ _nodecert_plan.on_nodes[_nodecert_name] }}"
  run_once: true
  register: _nodecert_on_node
  ignore_errors: true
  ignore_unreachable: true
  loop: "{{ _nodecert_plan.on_nodes | list }}"
  loop_control:
    loop_var: _nodecert_name
