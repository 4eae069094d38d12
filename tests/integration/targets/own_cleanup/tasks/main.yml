---
# Remove every name from the CA that is not one of ours.
- name: Clean the CA
  module_defaults:
    group/nodecert.enrolment.puppet_ca: "{{ lab_ca }}"
  block:
    - name: List it
      nodecert.enrolment.puppet_ca_info:
      register: before

    - name: Remove the others
      nodecert.enrolment.puppet_ca_certificate:
        name: "{{ item.name }}"
        state: absent
        fingerprint: "{{ item.fingerprint }}"
      loop: "{{ before.certificates }}"
      loop_control:
        label: "{{ item.name }}"
      when: item.name != 'healthy' and not item.is_infrastructure

    - name: Remove a name that is not there
      nodecert.enrolment.puppet_ca_certificate:
        name: long-gone
        state: absent
      register: gone

    - name: Try to remove the server's own name, and the credential's
      nodecert.enrolment.puppet_ca_certificate:
        name: "{{ item.name }}"
        state: absent
        fingerprint: "{{ item.fingerprint }}"
      loop: "{{ before.certificates | selectattr('is_infrastructure') }}"
      loop_control:
        label: "{{ item.name }}"
      register: refused
      ignore_errors: true

    - name: List it again
      nodecert.enrolment.puppet_ca_info:
      register: after

- name: Expect only ours and the infrastructure's
  ansible.builtin.assert:
    that:
      - before.certificates | length == 6
      - after.certificates | map(attribute='name') | sort == ['healthy', 'lab-admin', 'localhost']
      - gone is not changed
      - refused.results | selectattr('failed') | length == 2
