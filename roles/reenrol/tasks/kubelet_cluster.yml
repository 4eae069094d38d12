---
- name: Take the batch's next step at the cluster  # noqa: run-once[task]
  nodecert.enrolment.kubelet_fleet_step:
    hosts: "{{ _nodecert_errand.hosts }}"
    steps: "{{ _nodecert_steps }}"
  delegate_to: "{{ _nodecert_errand.delegate }}"
  run_once: true
  loop: "{{ _nodecert_plan.errands[_nodecert_batch - 1] }}"
  loop_control:
    loop_var: _nodecert_errand
    label: "{{ _nodecert_errand.hosts | join(', ') }}"
