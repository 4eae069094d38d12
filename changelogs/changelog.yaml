---
ancestor: null
releases:
  0.1.0:
    changes:
      release_summary: The first release. It diagnoses and repairs the enrolment of
        Puppet agents and kubelets, with the playbooks ``diagnose``, ``repair``, ``approve_csrs``,
        ``check_connection`` and ``merge_reports``.
    fragments:
      - 0.1.0.yml
    modules:
      - description: Measure a node's clock against its authority
        name: clock_sync_info
        namespace: ''
      - description: Find out why Ansible cannot reach a host
        name: connection_info
        namespace: ''
      - description: Tell what the authority holds for a node, and whose key it carries
        name: csr_state_info
        namespace: ''
      - description: Find out why a node cannot get or use its certificate
        name: enrolment_info
        namespace: ''
      - description: Try an agent's TLS connection, stage by stage
        name: handshake_info
        namespace: ''
      - description: Tell whether a certificate, a key and a request belong together
        name: key_match_info
        namespace: ''
      - description: Approve the kubelet certificate requests that pass, and no others
        name: kubelet_csr_approval
        namespace: ''
      - description: List a cluster's kubelet certificate requests, each with a verdict
          and its reason
        name: kubelet_csr_info
        namespace: ''
      - description: Sign, revoke or remove one name at a Puppet CA
        name: puppet_ca_certificate
        namespace: ''
      - description: List a Puppet CA, and read its records
        name: puppet_ca_info
        namespace: ''
      - description: Put back the files that a repair replaced
        name: quarantine_restore
        namespace: ''
    plugins:
      connection:
        - description: Connect through SSH to POSIX and Windows hosts alike, with
            no settings
          name: auto_ssh
          namespace: null
    release_date: '2026-12-25'
