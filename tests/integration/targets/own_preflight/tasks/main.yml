---
# Before a deployment: is this node fit to run Puppet?
- name: Check a node that works
  vars:
    nodecert_agents: [puppet]
    nodecert_puppet_config: "{{ lab_configs.healthy }}"
  block:
    - name: Measure its clock
      nodecert.enrolment.clock_sync_info:
      register: clock

    - name: Compare its certificate with its key
      nodecert.enrolment.key_match_info:
      register: pair

    - name: Try its connection
      nodecert.enrolment.handshake_info:
      register: handshake

    - name: Go on only if all is well
      ansible.builtin.assert:
        that: [clock.in_sync, pair.match, handshake.ok]

- name: Check a node that has never run
  vars:
    nodecert_agents: [puppet]
    nodecert_puppet_config: "{{ lab_configs.never_enrolled }}"
  block:
    - name: Compare its certificate with its key
      nodecert.enrolment.key_match_info:
      register: pair

    - name: Ask why
      nodecert.enrolment.enrolment_info:
      register: enrolment
      when: not pair.match

    - name: Expect the cause
      ansible.builtin.assert:
        that:
          - pair.findings | length > 0
          - enrolment.status == 'broken'
          - "'not_enrolled' in enrolment.findings | map(attribute='code')"
