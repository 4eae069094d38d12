---
# The last play of each of the collection's playbooks.
- name: Report
  ansible.builtin.import_tasks: report.yml

# Even a skipped task would start a process for each of them.
- name: Leave the hosts that are in order
  ansible.builtin.meta: end_host
  when: inventory_hostname not in _nodecert_conclusion.failing

- name: Fail the hosts that need attention
  nodecert.enrolment.host_result:
    fail: true
