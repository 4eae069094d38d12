---
- name: Use one connection on every kind of host
  hosts: all:!idle:!*_waited:!*_delegate
  connection: nodecert.enrolment.auto_ssh
  gather_facts: false
  become: true
  tasks:
    - name: Echo
      ansible.builtin.raw: echo hello
      changed_when: false
      become: false

    - name: Transfer
      round_trip:
      when: transfers | default(false)

    - name: Python module
      ansible.builtin.ping:
      when: runs_python | default(false)

    - name: PowerShell module
      ansible.windows.win_ping:
      when: runs_powershell | default(false)

- name: Reset POSIX hosts, and become root on them
  hosts: posix,posix_stock
  connection: nodecert.enrolment.auto_ssh
  gather_facts: false
  tasks:
    - name: Reset
      ansible.builtin.meta: reset_connection

    - name: Become
      ansible.builtin.raw: id -un
      changed_when: false
      become: true

- name: Reset a Windows host
  hosts: windows_reset
  connection: nodecert.enrolment.auto_ssh
  gather_facts: false
  tasks:
    - name: Reset
      ansible.builtin.meta: reset_connection

    - name: Transfer again
      round_trip:

- name: Delegate across platforms, all at once
  hosts: posix,cmd,powershell
  connection: nodecert.enrolment.auto_ssh
  gather_facts: false
  strategy: free
  tasks:
    - name: Delegate
      round_trip:
      delegate_to: "{{ item }}"
      loop: [windows_delegate, posix_delegate]

- name: Stay on the controller
  hosts: idle
  connection: nodecert.enrolment.auto_ssh
  gather_facts: false
  tasks:
    - name: Debug
      ansible.builtin.debug:

    - name: Pause
      ansible.builtin.pause:
        seconds: 1

    - name: Reset
      ansible.builtin.meta: reset_connection

- name: Wait for hosts
  hosts: "*_waited"
  connection: nodecert.enrolment.auto_ssh
  gather_facts: false
  tasks:
    - name: Wait
      ansible.builtin.wait_for_connection:
        timeout: 120
