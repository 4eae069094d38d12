---
# A step is skipped unless it is next in the host's plan. A failure is noted there and ends that host's repair, so the
# host need not leave the play before it is examined again.
- name: Repair one batch  # noqa: ignore-errors
  ignore_errors: true
  ignore_unreachable: true
  vars:
    _nodecert_agents: "{{ _nodecert_plan.hosts[inventory_hostname].agents }}"
  block:
    - name: Set the clock, and diagnose again
      nodecert.enrolment.fleet_step: {steps: [set_clock]}

    - name: Repair the Puppet agent
      ansible.builtin.include_tasks: puppet.yml
      when: "'puppet' in _nodecert_agents"

    - name: Repair the kubelet
      ansible.builtin.include_tasks: kubelet.yml
      when: "'kubelet' in _nodecert_agents"

    - name: Examine the node again, and tell of a new key
      nodecert.enrolment.fleet_examine: {after_repair: true}
      notify: nodecert key changed
