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
    awx_check_host_keys: true
    awx_host_key_credentials: "{{ ['nodecert SSH host keys'] if awx_known_hosts is defined else [] }}"
    awx_own_credentials: "{{ awx_ca_credentials + awx_host_key_credentials }}"
    awx_host_key_vars: "{{ {'ansible_host_key_checking': true} if awx_check_host_keys | bool else {} }}"
    awx_notifications: "{{ ['nodecert counts'] if awx_notification_type is defined else [] }}"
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

    - name: Reach the API
      block:
        - name: Look for the organization
          ansible.builtin.set_fact:
            awx_organizations: "{{ query('awx.awx.controller_api', 'organizations', query_params=awx_owner) }}"
      rescue:
        - name: Say what the address needs
          ansible.builtin.fail:
            msg: >-
              The API does not answer as it should. Check CONTROLLER_HOST and CONTROLLER_OAUTH_TOKEN. For Automation
              Platform 2.5 and later, also export CONTROLLER_OPTIONAL_API_URLPATTERN_PREFIX=/api/controller/

    - name: Create or sync the project, and wait for AWX to find its playbooks
      awx.awx.project:
        name: nodecert.enrolment
        organization: "{{ awx_organization }}"
        scm_type: git
        scm_url: "{{ awx_scm_url }}"
        scm_branch: "{{ awx_scm_branch | default(omit) }}"
        credential: "{{ awx_scm_credential | default(omit) }}"
        default_environment: "{{ awx_execution_environment | default(omit) }}"
        update_project: true
        wait: true

    - name: Create the credential types
      awx.awx.credential_type:
        name: "{{ item.name }}"
        kind: cloud
        inputs: "{{ item.inputs }}"
        injectors: "{{ item.injectors }}"
      loop: "{{ [awx_credential_type, awx_host_keys_type] }}"
      loop_control: {label: "{{ item.name }}"}

    - name: Store the hosts' SSH keys
      when: awx_host_key_credentials | length > 0
      awx.awx.credential:
        name: "{{ awx_host_key_credentials[0] }}"
        organization: "{{ awx_organization }}"
        credential_type: "{{ awx_host_keys_type.name }}"
        inputs:
          known_hosts: "{{ lookup('ansible.builtin.file', awx_known_hosts, rstrip=false) }}"

    - name: Create the notification
      when: awx_notifications | length > 0
      awx.awx.notification_template:
        name: "{{ awx_notifications[0] }}"
        organization: "{{ awx_organization }}"
        notification_type: "{{ awx_notification_type }}"
        notification_configuration: "{{ awx_notification_configuration }}"
        messages:
          success: {message: "{{ awx_notification_text }}"}
          error: {message: "{{ awx_notification_text }}"}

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
      vars:
        awx_existing: "{{ query('awx.awx.controller_api', 'job_templates', query_params={'name': item.name}) }}"
        awx_attached: "{{ awx_existing | map(attribute='summary_fields.credentials') | flatten | map(attribute='name') }}"
        awx_notifies: "{{ awx_notifications | length > 0 and 'slices' not in item }}"
        awx_notified: "job_templates/{{ awx_existing[0].id }}/notification_templates"
        awx_on_success: "{{ query('awx.awx.controller_api', awx_notified ~ '_success') if awx_existing else [] }}"
        awx_on_error: "{{ query('awx.awx.controller_api', awx_notified ~ '_error') if awx_existing else [] }}"
      awx.awx.job_template:
        name: "{{ item.name }}"
        description: "{{ item.description }}"
        organization: "{{ awx_organization }}"
        project: nodecert.enrolment
        playbook: "{{ item.playbook }}"
        inventory: "{{ awx_inventory }}"
        # What a template has, it keeps. AWX takes one machine credential, so awx_credentials go only to a new one.
        credentials: "{{ ((awx_attached if awx_existing else awx_credentials) + awx_own_credentials) | unique }}"
        notification_templates_success: >-
          {{ awx_on_success | map(attribute='name') | list | union(awx_notifications) if awx_notifies else omit }}
        notification_templates_error: >-
          {{ awx_on_error | map(attribute='name') | list | union(awx_notifications) if awx_notifies else omit }}
        become_enabled: true
        job_slice_count: "{{ item.slices | default(1) }}"
        extra_vars: "{{ item.extra_vars | default({}) | combine(awx_report_vars, awx_host_key_vars) }}"
        ask_limit_on_launch: true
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
        ask_limit_on_launch: true
        survey_enabled: true
        survey_spec: "{{ awx_survey }}"
        workflow_nodes: "{{ item.nodes }}"
      loop: "{{ awx_workflows + (awx_sliced_workflows if awx_report_vars else []) }}"
      loop_control: {label: "{{ item.name }}"}

    - name: Prepare a nightly diagnosis, and leave one that exists as it is
      awx.awx.schedule:
        name: nodecert nightly diagnosis
        organization: "{{ awx_organization }}"
        unified_job_template: nodecert diagnose
        rrule: "{{ awx_nightly }}"
        enabled: false
        state: exists
