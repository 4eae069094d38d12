---
- name: Check that the repair can finish, and make a key and request on the node
  nodecert.enrolment.fleet_step: {agent: kubelet, steps: [quarantine]}

- name: Submit and approve exactly that request
  ansible.builtin.import_tasks: kubelet_cluster.yml
  vars: {_nodecert_steps: [sign]}

- name: Quarantine the old files, and put the new ones in place
  nodecert.enrolment.fleet_step: {agent: kubelet, steps: [install]}

- name: Restart the kubelet
  nodecert.enrolment.fleet_step: {agent: kubelet, steps: [restart]}

- name: Approve the kubelet's own request, if it passes
  ansible.builtin.import_tasks: kubelet_cluster.yml
  vars: {_nodecert_steps: [approve]}

- name: Prove that the API server accepts the node
  nodecert.enrolment.fleet_step: {agent: kubelet, steps: [prove]}

- name: Release a node whose repair failed
  nodecert.enrolment.fleet_step: {agent: kubelet, steps: [release]}
