---
# Sign the waiting requests, but only those whose key is on the node.
- name: Ask each node about its request
  nodecert.enrolment.csr_state_info:
    agents: [puppet]
    puppet_config: "{{ lab_configs[item] }}"
  loop: [own_request_pending, other_request_pending]
  register: requests

- name: Sign and check
  module_defaults:
    group/nodecert.enrolment.puppet_ca: "{{ lab_ca }}"
  block:
    - name: Sign each twice
      nodecert.enrolment.puppet_ca_certificate:
        name: "{{ item.name }}"
        state: signed
        key_sha256: "{{ item.request.key_sha256 }}"
      loop: "{{ requests.results * 2 }}"
      loop_control:
        label: "{{ item.name }}"
      when: item.state == 'requested' and item.key_matches
      register: signing

    - name: List the CA
      nodecert.enrolment.puppet_ca_info:
      register: listing

- name: Expect one signature, and the other key's request still waiting
  vars:
    states: "{{ listing.certificates | items2dict(key_name='name', value_name='state') }}"
  ansible.builtin.assert:
    that:
      - signing.results | map(attribute='changed') == [true, false, false, false]
      - states['own-request-pending'] == 'signed'
      - states['other-request-pending'] == 'requested'
