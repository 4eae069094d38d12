---
requires_ansible: ">=2.16.0"

action_groups:
  agent:
    - clock_sync_info
    - csr_state_info
    - enrolment_info
    - handshake_info
    - key_match_info
  puppet_ca:
    - puppet_ca_certificate
    - puppet_ca_info
  cluster:
    - kubelet_csr_approval
    - kubelet_csr_info
