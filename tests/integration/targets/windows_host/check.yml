# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
---
- name: Try on a real Windows host what the lab can only imitate
  hosts: windows
  connection: nodecert.enrolment.auto_ssh
  gather_facts: false
  tasks:
    - name: Diagnose the host's own agent, which changes nothing
      nodecert.enrolment.enrolment_info:
      register: own

    - name: Expect to find it, and to understand its files
      ansible.builtin.assert:
        that: own.status not in ['no_agent', 'unknown']
        fail_msg: "{{ own.findings | to_json }}"

    - name: Read the clock
      nodecert.enrolment.clock_sync_info:
      register: clock

    - name: Expect to understand w32tm
      ansible.builtin.assert:
        that: clock.service.name == 'w32time' and clock.service.synced is boolean
        fail_msg: "{{ clock.service | to_json }}"

    - name: Repair a scratch agent
      ansible.builtin.include_tasks: repair.yml
      when: nodecert_puppet_ca_url is defined
