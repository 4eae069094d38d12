---
# docs/awx.md has the command and its variables.
- name: Import nodecert.enrolment into AWX
  hosts: localhost
  gather_facts: false
  vars_files: [objects.yml]
  vars:
    awx_organization: Default
    awx_owner: {name: "{{ awx_organization }}"}
    awx_credentials: []
    awx_nightly: "DTSTART:20260101T020000Z RRULE:FREQ=DAILY;INTERVAL=1"
    awx_slices: 4
    awx_ca_credentials: "{{ ['nodecert Puppet CA'] if nodecert_puppet_ca_url is defined else [] }}"
    awx_report_vars: "{{ {'nodecert_report_host': nodecert_report_host} if nodecert_report_host is defined else {} }}"
    awx_survey:
      name: ""
      description: ""
      spec: "{{ item.questions | default([]) | map('extract', awx_questions) | list }}"
  tasks:
    - name: Check the variables
      ansible.builtin.assert:
        that: [awx_scm_url is defined, awx_inventory is defined]
        fail_msg: Give awx_scm_url, the URL of this repository, and awx_inventory, the name of an inventory in AWX.
        quiet: true

    - name: Create the project, and wait for AWX to find its playbooks
      awx.awx.project:
        name: nodecert.enrolment
        organization: "{{ awx_organization }}"
        scm_type: git
        scm_url: "{{ awx_scm_url }}"
        scm_branch: "{{ awx_scm_branch | default(omit) }}"
        credential: "{{ awx_scm_credential | default(omit) }}"
        default_environment: "{{ awx_execution_environment | default(omit) }}"
        wait: true

    - name: Create the credential type
      awx.awx.credential_type:
        name: "{{ awx_credential_type.name }}"
        kind: cloud
        inputs: "{{ awx_credential_type.inputs }}"
        injectors: "{{ awx_credential_type.injectors }}"

    - name: Store the CA's credential
      when: awx_ca_credentials | length > 0
      awx.awx.credential:
        name: "{{ awx_ca_credentials[0] }}"
        organization: "{{ awx_organization }}"
        credential_type: "{{ awx_credential_type.name }}"
        inputs:
          url: "{{ nodecert_puppet_ca_url }}"
          bundle: "{{ lookup('ansible.builtin.file', nodecert_puppet_ca_bundle, rstrip=false) }}"
          cert: "{{ lookup('ansible.builtin.file', nodecert_puppet_ca_cert, rstrip=false) }}"
          key: "{{ lookup('ansible.builtin.file', nodecert_puppet_ca_key, rstrip=false) }}"

    - name: Create the job templates
      awx.awx.job_template:
        name: "{{ item.name }}"
        description: "{{ item.description }}"
        organization: "{{ awx_organization }}"
        project: nodecert.enrolment
        playbook: "{{ item.playbook }}"
        inventory: "{{ awx_inventory }}"
        credentials: "{{ awx_credentials + awx_ca_credentials }}"
        become_enabled: true
        job_slice_count: "{{ item.slices | default(1) }}"
        extra_vars: "{{ item.extra_vars | default({}) | combine(awx_report_vars) }}"
        ask_job_type_on_launch: true
        survey_enabled: "{{ 'questions' in item }}"
        survey_spec: "{{ awx_survey if 'questions' in item else omit }}"
      loop: "{{ awx_templates + (awx_sliced_templates if awx_report_vars else []) }}"
      loop_control: {label: "{{ item.name }}"}

    - name: Create the workflows
      awx.awx.workflow_job_template:
        name: "{{ item.name }}"
        description: "{{ item.description }}"
        organization: "{{ awx_organization }}"
        survey_enabled: true
        survey_spec: "{{ awx_survey }}"
        workflow_nodes: "{{ item.nodes }}"
      loop: "{{ awx_workflows + (awx_sliced_workflows if awx_report_vars else []) }}"
      loop_control: {label: "{{ item.name }}"}

    - name: Diagnose every night
      awx.awx.schedule:
        name: nodecert nightly diagnosis
        organization: "{{ awx_organization }}"
        unified_job_template: nodecert diagnose
        rrule: "{{ awx_nightly }}"
