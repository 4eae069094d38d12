---
# No node is contacted, so no task runs for each host. Under --limit, localhost alone would be dropped.
- name: Approve the kubelet requests that are vouched for
  hosts: "{{ 'localhost,all' if ansible_limit is defined else 'localhost' }}"
  connection: nodecert.enrolment.auto_ssh
  gather_facts: false
  strategy: linear
  vars:
    _nodecert_playbook: approve_csrs
  tasks:
    - name: Check the controller
      ansible.builtin.import_role:
        name: nodecert.enrolment.diagnose
        tasks_from: require
        rolespec_validate: false

    - name: Find the clusters, and what the inventory vouches for  # noqa: run-once[task]
      nodecert.enrolment.approve_requests:
        hosts: "{{ query('ansible.builtin.inventory_hostnames', nodecert_hosts | default('all', true)) }}"
      delegate_to: localhost
      run_once: true
      register: _nodecert_visits

    - name: Judge the requests, approve those that pass, and wait for the signer  # noqa: run-once[task]
      nodecert.enrolment.approve_requests:
        cluster: "{{ _nodecert_cluster.id }}"
      delegate_to: "{{ _nodecert_cluster.delegate }}"
      run_once: true
      loop: "{{ _nodecert_visits.clusters }}"
      loop_control:
        loop_var: _nodecert_cluster
        label: "{{ _nodecert_cluster.id }}"

    - name: Report
      ansible.builtin.import_role:
        name: nodecert.enrolment.diagnose
        tasks_from: finish
        rolespec_validate: false

- name: Fail the hosts that need attention
  hosts: "{{ hostvars.localhost._nodecert_failing | default('!all') }}"
  gather_facts: false
  strategy: linear
  tasks:
    - name: Say why
      nodecert.enrolment.host_result:
        fail: true
