# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The reasons for which Ansible cannot use a host, and what to do about each."""

from __future__ import annotations

from .._fleet.probe_failures import BECOME_ON_WINDOWS_ADVICE
from .._model.catalogue import Kind


def _cause(code: str, title: str, explanation: str, advice: str, *, status: str = "unreachable") -> Kind:
    severity = "error" if status == "unreachable" else "warning"
    return Kind(code, severity, title, explanation, advice, status=status)


# The causes are in the order in which a connection meets them.
_CAUSES = (
    _cause(
        "connection_settings_invalid",
        "The connection settings are invalid",
        "Ansible, ssh or pywinrm rejects them before it dials.",
        "Correct the host's connection variables or ssh_config.",
    ),
    _cause(
        "address_unresolved",
        "The name does not resolve",
        "The controller finds no address for it.",
        "Correct ansible_host, or add the name to DNS.",
    ),
    _cause(
        "port_closed",
        "The port is closed",
        "The host answers, but nothing listens there.",
        "Start the service on the host, or correct ansible_port.",
    ),
    _cause(
        "port_unreachable",
        "The port does not answer",
        "The connection times out, or there is no route.",
        "Check that the host is up, and the routes and firewalls on the way to it.",
    ),
    _cause(
        "proxy_failed",
        "The proxy fails",
        "The jump host or proxy gives no connection to the host.",
        "Make sure that the jump host lets you in without a prompt, and can reach the host.",
    ),
    _cause(
        "not_ssh",
        "The port speaks no SSH",
        "It accepts the connection, but sends no SSH banner.",
        "Correct ansible_port or ansible_connection. If both are right, the server is turning this address away.",
    ),
    _cause(
        "key_exchange_failed",
        "The SSH key exchange fails",
        "The two sides share no algorithm, or one hangs up.",
        "Run ssh -vv to see what each side offers.",
    ),
    _cause(
        "host_key_unknown",
        "The host key is unknown",
        "It is not in known_hosts, so no login was tried.",
        "Compare the fingerprint with the host's own, then add the key to known_hosts.",
    ),
    _cause(
        "host_key_changed",
        "The host key has changed",
        "known_hosts has another, so no login was tried.",
        "If the host was rebuilt, compare the fingerprint with its own and replace the known_hosts entry.",
    ),
    _cause(
        "host_key_revoked",
        "The host key is revoked",
        "known_hosts marks it so, and no login was tried.",
        "Give the host a new key.",
    ),
    _cause(
        "key_file_too_open",
        "ssh ignores the private key",
        "Others may read or write the file.",
        "Run `chmod 600` on it. On a Windows drive under WSL that has no effect, so copy the key to ~/.ssh.",
    ),
    _cause(
        "login_refused",
        "The SSH login is refused",
        "The check stopped there, so as not to lock the account.",
        "Check the user, and the key or password. Windows reads an administrator's keys only "
        "from %ProgramData%\\ssh\\administrators_authorized_keys, which must be UTF-8 and open to "
        "SYSTEM and Administrators alone. A server that knows only ssh-rsa signatures needs `-o "
        "PubkeyAcceptedAlgorithms=+ssh-rsa` in ansible_ssh_extra_args.",
    ),
    _cause(
        "login_not_checked",
        "The SSH login fails, and cannot be explained",
        "ssh is set to log in by a means that paramiko lacks, and Ansible's own login failed.",
        "Log in with `ssh -vv` to see which methods are tried.",
    ),
    _cause(
        "login_dropped",
        "The server hangs up at the login",
        "It does so even without compression.",
        "Read the SSH server's log on the host.",
    ),
    _cause(
        "shell_unusable",
        "The account runs no command",
        "The login works, but its shell gives no answer.",
        "Give the account a working shell, and check that its password has not expired.",
    ),
    _cause(
        "default_shell_unsupported",
        "The default shell of Windows is a POSIX shell",
        "With Git Bash or Cygwin there, Ansible takes the host for Linux, and its PowerShell modules cannot run.",
        "On the host, run `Remove-ItemProperty HKLM:\\SOFTWARE\\OpenSSH DefaultShell` in "
        "PowerShell, which brings cmd back. Or connect over WinRM.",
    ),
    _cause(
        "auto_ssh_bypassed",
        "The inventory turns auto_ssh off",
        "ansible_connection outranks the connection that a playbook or ansible.cfg names.",
        "Change the line `ansible_connection: ssh` to `ansible_connection: nodecert.enrolment.auto_ssh`.",
    ),
    _cause(
        "compression_dropped",
        "The server drops compressed logins",
        "Ansible asks for compression by default, and then says: Failed to connect to new control master.",
        "Turn off compression for this host. nodecert.enrolment.auto_ssh does so for Windows.",
    ),
    _cause(
        "second_session_dropped",
        "The server drops multiplexed sessions",
        "Ansible runs every task over one connection by default.",
        "Turn off multiplexing for this host. nodecert.enrolment.auto_ssh does so for Windows.",
    ),
    _cause(
        "shell_type_wrong",
        "The shell type does not fit the host",
        "The stock plugin words its commands for ansible_shell_type, which must be the server's default shell.",
        "Set ansible_shell_type for this host alone, or leave it unset and use nodecert.enrolment.auto_ssh.",
    ),
    _cause(
        "profile_prints_text",
        "The shell's profile prints text",
        "The text gets into file transfers, which then fail with: Received message too long.",
        "Remove the output from the profile (`$PROFILE` in PowerShell, ~/.bashrc elsewhere), or "
        "print it only in an interactive session.",
    ),
    _cause(
        "sftp_unavailable",
        "SFTP does not work",
        "The subsystem is not enabled, or its program does not run. Ansible tries it first to send a file.",
        "Enable the sftp subsystem in the host's sshd_config, or choose another transfer method.",
    ),
    _cause(
        "not_winrm",
        "The endpoint is not WinRM",
        "The port is open, but does not ask for a login at that URL.",
        "Correct ansible_port, ansible_winrm_scheme or ansible_winrm_path.",
    ),
    _cause(
        "winrm_certificate_untrusted",
        "WinRM's certificate does not verify",
        "No login was tried.",
        "Point ansible_winrm_ca_trust_path at the issuer's certificate, and connect by a name "
        "that the certificate has.",
    ),
    _cause(
        "winrm_transport_not_offered",
        "WinRM does not offer the login method",
        "No login was tried.",
        "Set ansible_winrm_transport to a method that the host offers.",
    ),
    _cause(
        "winrm_login_refused",
        "The WinRM login is refused",
        "The check stopped there, so as not to lock the account.",
        "Check the user and password. Basic authentication needs a local account, and HTTPS.",
    ),
    _cause(
        "winrm_shell_failed",
        "WinRM opens no shell",
        "The login was not refused, but no command can run.",
        "Check that the account may use remote shells, and that the transport's library is installed.",
    ),
    _cause(
        "powershell_not_found",
        "PowerShell is not on the PATH",
        "Ansible starts every Windows module with it.",
        "Add %SystemRoot%\\System32\\WindowsPowerShell\\v1.0 to the system's PATH, and restart the "
        "service sshd or WinRM.",
    ),
    _cause(
        "become_method_wrong",
        "The become method does not fit Windows",
        "Windows has only runas. With any other method, such as the default sudo, Ansible fails every task.",
        BECOME_ON_WINDOWS_ADVICE,
    ),
    _cause(
        "connection_failed",
        "Ansible cannot connect",
        "No other cause explains it. The message quotes Ansible.",
        "Run the ping or win_ping module with -vvvv to see more.",
    ),
    _cause(
        "module_failed",
        "No module runs",
        "Ansible logs in, but its simplest module fails.",
        "The message quotes Ansible. Check Python or PowerShell on the host, and the become settings.",
    ),
    _cause(
        "file_copy_failed",
        "No file can be copied",
        "Modules run, but a file does not reach the host.",
        "The message quotes Ansible. Check the host's SFTP subsystem, and its temporary folder.",
    ),
    _cause(
        "check_failed",
        "The check could not run",
        "The controller lacks a library or the connection plugin, or Windows refuses this collection's modules.",
        "The message says what is lacking.",
        status="unknown",
    ),
)
CAUSES = {kind.code: kind for kind in _CAUSES}
