---
awx_credential_type:
  name: Puppet CA (nodecert)
  inputs:
    fields:
      - {id: url, type: string, label: CA URL, help_text: "For example https://puppet.example.com:8140"}
      - {id: bundle, type: string, multiline: true, label: CA bundle, help_text: The content of ca_crt.pem}
      - {id: cert, type: string, multiline: true, label: Admin certificate}
      - {id: key, type: string, multiline: true, secret: true, label: Admin key}
    required: [url, bundle, cert, key]
  # AWX renders these when a job starts.
  injectors:
    file:
      template.bundle: !unsafe "{{ bundle }}"
      template.cert: !unsafe "{{ cert }}"
      template.key: !unsafe "{{ key }}"
    env:
      NODECERT_PUPPET_CA_URL: !unsafe "{{ url }}"
      NODECERT_PUPPET_CA_BUNDLE: !unsafe "{{ tower.filename.bundle }}"
      NODECERT_PUPPET_CA_CERT: !unsafe "{{ tower.filename.cert }}"
      NODECERT_PUPPET_CA_KEY: !unsafe "{{ tower.filename.key }}"

# AWX itself checks no host key, and a job's container knows none.
awx_host_keys_type:
  name: SSH host keys (nodecert)
  inputs:
    fields:
      - {id: known_hosts, type: string, multiline: true, label: Host keys, help_text: The content of a known_hosts file}
    required: [known_hosts]
  injectors:
    file:
      template.known_hosts: !unsafe "{{ known_hosts }}"
    extra_vars:
      ansible_ssh_extra_args: !unsafe "-o UserKnownHostsFile={{ tower.filename.known_hosts }}"

awx_notification_text: !unsafe >-
  {{ job_friendly_name }} {{ job.name }} ended as {{ job.status }}:
  {% for status, count in job.artifacts.get('nodecert_summary', {}).items() if count -%}
  {{ count }} {{ status }}{{ '.' if loop.last else ',' }} {% else %}it wrote no report. {% endfor %}{{ url }}

# An answer overrides the inventory, so no question has a default. Only a text question can be left blank.
awx_questions:
  hosts:
    variable: nodecert_hosts
    question_name: Hosts
    question_description: A host pattern. Empty means all.
    type: text
    required: false
  fail_on:
    variable: nodecert_fail_on
    question_name: Fail the job on
    question_description: Statuses, codes of findings or new, separated by commas, or never. By default broken, unknown, unreachable.
    type: text
    required: false
  fix_clock:
    variable: nodecert_fix_clock
    question_name: Set wrong clocks
    question_description: Answer true to resync or step the clock of a node that is too far from its authority.
    type: text
    required: false
  time_servers:
    variable: nodecert_time_servers
    question_name: Time servers
    question_description: With "Set wrong clocks", a host that has no time source gets these servers, separated by commas.
    type: text
    required: false
  reason:
    variable: nodecert_reason
    question_name: Reason
    question_description: Why you make this change, such as a ticket's number. It goes into the record of changes.
    type: text
    required: false
  force_retire:
    variable: nodecert_force_retire
    question_name: Names to retire although they are alive
    question_description: Those of the certnames, separated by commas, that are to be retired even if they show life.
    type: text
    required: false
  max_reenrol:
    variable: nodecert_max_reenrol
    question_name: Most hosts to re-enrol
    question_description: If more are at fault, the run holds them all. Renewals beyond it wait for the next run.
    type: text
    required: false
  reenrol_revoked:
    variable: nodecert_reenrol_revoked
    question_name: Revoked names to re-enrol
    question_description: Names, separated by commas, that may get a new certificate although theirs was revoked.
    type: text
    required: false
  renew_within:
    variable: nodecert_renew_within
    question_name: Renew within (days)
    question_description: Renew the certificates that end sooner than this.
    type: text
    required: false
  force_reenrol:
    variable: nodecert_force_reenrol
    question_name: Names to give a new key
    question_description: Names or hosts, separated by commas, that get a new key and certificate although they work.
    type: text
    required: false
  fix_drift:
    variable: nodecert_fix_drift
    question_name: Reissue drifted certificates
    question_description: Answer true to reissue a certificate that differs from the inventory or puppet.conf.
    type: text
    required: false
  previous_name:
    variable: nodecert_previous_name
    question_name: The host's previous name
    question_description: For one renamed host. Its trusted facts carry over, and the old name is retired.
    type: text
    required: false
  new_server:
    variable: nodecert_puppet_new_server
    question_name: Puppet server to move to
    question_description: HOST or HOST:PORT. The job's CA credential must be that of the new server's CA.
    type: text
    required: false
  decommission:
    variable: nodecert_decommission
    question_name: Certnames to retire
    question_description: Names, separated by commas. They are revoked and deleted for good.
    type: text
    required: false
  renew_authority:
    variable: nodecert_renew_authority
    question_name: Parts to renew although not due
    question_description: Any of ca, crl, server and control_plane, separated by commas. Empty renews what is due.
    type: text
    required: false
  authority_days:
    variable: nodecert_authority_days
    question_name: The CA's new life (days)
    question_description: Empty gives an extended CA the life that it had.
    type: text
    required: false
  new_nodes:
    variable: nodecert_new_nodes
    question_name: Joining nodes
    question_description: Names whose first client request may be approved, or machines to let a new Machine vouch.
    type: text
    required: false
  machine_wait:
    variable: nodecert_machine_wait
    question_name: Wait for Machines (seconds)
    question_description: How long to wait for a Machine to list an address that a request names.
    type: text
    required: false

awx_repair_questions:
  [hosts, reason, fix_clock, time_servers, max_reenrol, reenrol_revoked, renew_within, force_reenrol, fix_drift,
   previous_name, new_server]

awx_templates:
  - name: nodecert diagnose
    description: Find out why nodes cannot get or use their certificate. Changes nothing.
    playbook: playbooks/diagnose.yml
    questions: [hosts, fail_on]
  - name: nodecert repair
    description: Repair at once, without an approval.
    playbook: playbooks/repair.yml
    questions: "{{ awx_repair_questions }}"
  - name: nodecert repair as approved
    description: The workflow's repair. Without a plan from a diagnosis it does nothing.
    playbook: playbooks/repair.yml
    extra_vars: {nodecert_require_plan: true}
  - name: nodecert renew authority
    description: Renew a Puppet CA, its CRLs and its servers, or a kubeadm control plane. Other hosts are left alone.
    playbook: playbooks/renew_authority.yml
    questions: [hosts, reason, renew_authority, authority_days, reenrol_revoked]
  - name: nodecert decommission
    description: Retire Puppet names for good. Their hosts need not answer.
    playbook: playbooks/decommission.yml
    questions: [decommission, reason, force_retire, max_reenrol]
  - name: nodecert approve CSRs
    description: Approve the kubelet requests that the inventory or the cluster vouches for.
    playbook: playbooks/approve_csrs.yml
    questions: [hosts, reason, new_nodes, machine_wait, fail_on]
  - name: nodecert check connection
    description: Find out which way in works for each host.
    playbook: playbooks/check_connection.yml
    questions: [hosts, fail_on]

awx_workflows:
  - name: nodecert diagnose, approve, repair
    description: The repair does what the approver read at the end of the diagnosis.
    questions: "{{ awx_repair_questions }}"
    nodes:
      - identifier: diagnose
        unified_job_template: {type: job_template, name: nodecert diagnose, organization: "{{ awx_owner }}"}
        # AWX branches only on success and failure. Without work the job succeeds, and nobody is asked to approve.
        extra_data: {nodecert_fail_on: planned}
        related: {success_nodes: [], failure_nodes: [{identifier: approval}]}
      - identifier: approval
        unified_job_template:
          type: workflow_approval
          name: Approve the plan at the end of the diagnosis
          timeout: 86400
        related: {success_nodes: [{identifier: repair}]}
      - identifier: repair
        unified_job_template: {type: job_template, name: nodecert repair as approved, organization: "{{ awx_owner }}"}
        related: {always_nodes: [{identifier: verify}]}
      - identifier: verify
        unified_job_template: {type: job_template, name: nodecert diagnose, organization: "{{ awx_owner }}"}

# Slices hand their reports over through the report host, so these are imported only when there is one.
awx_sliced_templates:
  - name: nodecert diagnose in slices
    description: Each slice diagnoses a part of the inventory, and copies its report to the report host.
    playbook: playbooks/diagnose.yml
    slices: "{{ awx_slices }}"
    # A slice's report has only some hosts, so it notifies nobody, and no later job compares itself with it.
    extra_vars: {nodecert_fail_on: never, _nodecert_slice: true}
  - name: nodecert merge reports
    description: Merge the reports of the earlier jobs of a workflow.
    playbook: playbooks/merge_reports.yml

awx_sliced_workflows:
  - name: nodecert sliced diagnosis
    description: One report for a fleet that is too large for one job.
    questions: [hosts]
    nodes:
      - identifier: slices
        unified_job_template: {type: job_template, name: nodecert diagnose in slices, organization: "{{ awx_owner }}"}
        related: {always_nodes: [{identifier: merge}]}
      - identifier: merge
        unified_job_template: {type: job_template, name: nodecert merge reports, organization: "{{ awx_owner }}"}
