---
- name: Check that the repair can finish, make a key, and quarantine the old files
  nodecert.enrolment.fleet_step: {agent: puppet, steps: [quarantine]}

- name: Revoke and delete the CA's old records, then submit and sign the nodes' requests
  ansible.builtin.import_tasks: puppet_ca.yml

- name: Submit from the node a request that may hold a secret
  nodecert.enrolment.fleet_step: {agent: puppet, steps: [request]}

- name: Sign those requests
  ansible.builtin.import_tasks: puppet_ca.yml

- name: Install the certificate, the CA bundle and a fresh CRL, and prove the result
  nodecert.enrolment.fleet_step: {agent: puppet, steps: [fetch, install_trust, prove]}

- name: Release a node whose repair failed
  nodecert.enrolment.fleet_step: {agent: puppet, steps: [release]}
