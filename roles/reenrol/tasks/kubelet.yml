---
- name: Check that the repair can finish, and make a key and request on the node
  nodecert.enrolment.fleet_step: {agent: kubelet, step: quarantine}

- name: Submit and approve exactly that request
  nodecert.enrolment.kubelet_fleet_step: {agent: kubelet, step: sign}
  delegate_to: "{{ _nodecert_delegate }}"

- name: Quarantine the old files, and put the new ones in place
  nodecert.enrolment.fleet_step: {agent: kubelet, step: install}

- name: Restart the kubelet
  nodecert.enrolment.fleet_step: {agent: kubelet, step: restart}

- name: Approve the kubelet's own request, if it passes
  nodecert.enrolment.kubelet_fleet_step: {agent: kubelet, step: approve}
  delegate_to: "{{ _nodecert_delegate }}"

- name: Prove that the API server accepts the node
  nodecert.enrolment.fleet_step: {agent: kubelet, step: prove}

- name: Release a node whose repair failed
  nodecert.enrolment.fleet_step: {agent: kubelet, step: release}
