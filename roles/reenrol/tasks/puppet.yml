---
- name: Check that the repair can finish, and quarantine the old files
  nodecert.enrolment.fleet_step: {agent: puppet, step: quarantine}

- name: Revoke the old certificate, and confirm it on the CRL
  nodecert.enrolment.fleet_step: {agent: puppet, step: revoke}
  delegate_to: "{{ _nodecert_delegate }}"

- name: Delete the CA's old record
  nodecert.enrolment.fleet_step: {agent: puppet, step: delete}
  delegate_to: "{{ _nodecert_delegate }}"

- name: Request a certificate
  nodecert.enrolment.fleet_step: {agent: puppet, step: request}

- name: Sign the request whose key is on the node
  nodecert.enrolment.fleet_step: {agent: puppet, step: sign}
  delegate_to: "{{ _nodecert_delegate }}"

- name: Fetch the certificate
  nodecert.enrolment.fleet_step: {agent: puppet, step: fetch}

- name: Install the CA bundle and a fresh CRL
  nodecert.enrolment.fleet_step: {agent: puppet, step: install_trust}

- name: Prove the result with an authenticated request
  nodecert.enrolment.fleet_step: {agent: puppet, step: prove}

- name: Release a node whose repair failed
  nodecert.enrolment.fleet_step: {agent: puppet, step: release}
