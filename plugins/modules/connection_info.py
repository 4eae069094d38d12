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
  - Runs a module on the task's host and copies a file to it, with the host's own connection
    settings. The host is RV(reachable) if both work.
  - To explain a failure, the module also tries each stage of the connection from the controller.
    The task itself needs no working connection.
  - Names the cause of a failure, and gives the variables with which the stock connection plugins
    work.
  - Checks WinRM if that is the host's connection, or if the host has any C(ansible_winrm_*)
    variable.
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
  description: The code of the first of RV(problems), or V(null) if there is none.
  returned: always
  type: str
  sample: compression_dropped
msg:
  description: The message of the first of RV(problems), or a sentence that says that the connection works.
  returned: always
  type: str
problems:
  description: Every problem that was found. Those that block the connection come first.
  returned: always
  type: list
  elements: dict
  contains:
    code:
      description: The stable name of the problem.
      type: str
      sample: host_key_changed
    message:
      description: What the check saw.
      type: str
    advice:
      description: What to do about it.
      type: str
    blocks:
      description: Whether the problem stops Ansible. V(false) if the host's settings get round it.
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
      description: The address that C(ssh) uses, once it has applied C(ssh_config).
      type: str
    port:
      description: The port that C(ssh) uses, once it has applied C(ssh_config).
      type: int
    user:
      description: The user that C(ssh) uses, once it has applied C(ssh_config).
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
      description: The key that the server presented.
      type: dict
      contains:
        type:
          description: The key's algorithm.
          type: str
          sample: ssh-ed25519
        fingerprint:
          description: The key's SHA-256 fingerprint, as C(ssh-keygen -l) prints it.
          type: str
        status:
          description: >-
            What C(known_hosts) makes of the key, which is V(known), V(unknown), V(changed) or
            V(revoked).
          type: str
    login:
      description: The authentication method that worked, such as V(publickey), or V(refused).
      type: str
    shell:
      description: The account's default shell, which is V(posix), V(cmd) or V(powershell).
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
      description: The URL of the endpoint.
      type: str
      sample: https://win1.example.com:5986/wsman
    port_open:
      description: Whether the port answers.
      type: bool
    certificate:
      description: Whether the endpoint's certificate is V(trusted), V(untrusted) or V(ignored). V(null) over HTTP.
      type: str
    methods:
      description: The authentication schemes that the endpoint offers.
      type: list
      elements: str
    login:
      description: The transport that worked, such as V(ntlm), or V(refused).
      type: str
"""
