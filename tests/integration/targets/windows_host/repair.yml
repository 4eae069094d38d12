# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
---
- name: Make a scratch agent with a damaged key
  scratch_agent:
    state: present
    server: "{{ nodecert_puppet_ca_url }}"
  register: scratch

- name: Repair it, and clean up whatever happens
  vars:
    nodecert_agents: [puppet]
    nodecert_name: "{{ scratch.certname }}"
    nodecert_puppet_config: "{{ scratch.config }}"
  block:
    - name: Enrol it
      ansible.builtin.include_role:
        name: nodecert.enrolment.reenrol

    - name: Ask the real agent, and read the ACLs
      scratch_agent:
        state: examined
        folder: "{{ scratch.folder }}"
      register: examined

    - name: Expect a working identity, and the old key's ACL on both keys
      ansible.builtin.assert:
        that:
          - examined.verified
          - examined.key_acls | length == 2
          - examined.key_acls | unique == scratch.key_acls
        fail_msg: "{{ examined | to_json }}"
  always:
    - name: Revoke and delete its certificate
      nodecert.enrolment.puppet_ca_certificate:
        name: "{{ scratch.certname }}"
        state: absent
        fingerprint: "{{ nodecert_result.identities[0].certificate.fingerprint | default(omit) }}"
        ca_url: "{{ nodecert_puppet_ca_url }}"
        ca_bundle: "{{ nodecert_puppet_ca_bundle }}"
        ca_cert: "{{ nodecert_puppet_ca_cert }}"
        ca_key: "{{ nodecert_puppet_ca_key }}"
      delegate_to: "{{ nodecert_delegate | default('localhost') }}"

    - name: Remove it
      scratch_agent:
        state: absent
        folder: "{{ scratch.folder }}"
