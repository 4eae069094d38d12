# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The documentation of the connection_info action."""

from __future__ import annotations

DOCUMENTATION = r"""
module: connection_info
short_description: Find out why Ansible cannot reach a host
version_added: 0.1.0
author: nodecert.enrolment maintainers (@nodecert)
description:
  - Runs a module on the task's host and copies a file to it, with the host's own connection settings. That decides
    RV(reachable).
  - It also tries each stage of the connection from the controller, so the task itself needs no working connection.
  - Names the cause of a failure, and gives the variables with which the stock connection plugins work.
  - Checks WinRM when that is the host's connection, or when the host has any C(ansible_winrm_*) variable.
notes:
  - The check stops at the first refused login.
  - No password goes to a host whose key or certificate does not verify, unless that check is turned off for the host.
  - The task succeeds whatever it finds. Test RV(reachable).
requirements:
  - paramiko >= 3.2 and the OpenSSH client on the controller, for SSH
  - pywinrm on the controller, for WinRM
extends_documentation_fragment:
  - ansible.builtin.action_common_attributes
  - ansible.builtin.action_common_attributes.flow
attributes:
  action:
    support: full
  async:
    support: none
  bypass_host_loop:
    support: none
  check_mode:
    support: full
    details: In any mode, the only change is a file in Ansible's temporary folder on the host, which is removed again.
  diff_mode:
    support: none
  platform:
    platforms: all
seealso:
  - plugin: nodecert.enrolment.auto_ssh
    plugin_type: connection
"""

EXAMPLES = r"""
- name: Check the way in
  nodecert.enrolment.connection_info:
  register: way_in

- name: Stop with the cause
  ansible.builtin.fail:
    msg: "{{ way_in.cause }}: {{ way_in.msg }}"
  when: not way_in.reachable
"""

RETURN = r"""
reachable:
  description: Whether a module ran and a file was copied, with the host's present settings.
  returned: always
  type: bool
cause:
  description: The code of the first of RV(problems), or V(null).
  returned: always
  type: str
  sample: compression_dropped
msg:
  description: The cause in words.
  returned: always
  type: str
problems:
  description: Everything that stands in the way, with what blocks the connection first.
  returned: always
  type: list
  elements: dict
  contains:
    code:
      description: A stable name.
      type: str
    message:
      description: What was seen.
      type: str
    advice:
      description: What to do.
      type: str
    blocks:
      description: V(false) if the host's present connection gets round it.
      type: bool
variables:
  description: Host variables with which the stock plugins work. Empty if no variable helps.
  returned: always
  type: dict
  sample: {"ansible_connection": "ssh", "ansible_shell_type": "cmd"}
ssh:
  description: The stages of an SSH connection. A stage that was not reached is V(null).
  returned: when the host uses SSH
  type: dict
  contains:
    host:
      description: The address, after C(ssh_config).
      type: str
    port:
      description: The port, after C(ssh_config).
      type: int
    user:
      description: The user, after C(ssh_config).
      type: str
    proxied:
      description: Whether C(ProxyJump) or C(ProxyCommand) is on the way.
      type: bool
    port_open:
      description: Whether the port answers.
      type: bool
    banner:
      description: The server's version line.
      type: str
    host_key:
      description: Its C(type), C(fingerprint), and a C(status) of V(known), V(unknown), V(changed) or V(revoked).
      type: dict
    login:
      description: The method that worked, or V(refused).
      type: str
    shell:
      description: V(posix), V(cmd) or V(powershell).
      type: str
    second_session:
      description: Whether a second session on one connection survives, as multiplexing needs.
      type: bool
    compression:
      description: Whether a login that asks for compression survives.
      type: bool
    file_transfer:
      description: The first of V(sftp) and V(scp) that starts, or V(none).
      type: str
winrm:
  description: The stages of a WinRM connection. A stage that was not reached is V(null).
  returned: when the host is set up for WinRM
  type: dict
  contains:
    endpoint:
      description: The URL.
      type: str
    port_open:
      description: Whether the port answers.
      type: bool
    certificate:
      description: V(trusted), V(untrusted) or V(ignored), and V(null) over HTTP.
      type: str
    methods:
      description: The authentication schemes that the endpoint offers.
      type: list
      elements: str
    login:
      description: The transport that worked, or V(refused).
      type: str
"""
