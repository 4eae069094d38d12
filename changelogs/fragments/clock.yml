---
bugfixes:
  - >-
    connection_info - a Windows host that has the stock ``ssh`` or ``winrm`` connection and becomes root with ``sudo`` is no
    longer ``healthy``, since Ansible's own tasks fail there. The cause is ``become_method_wrong``. Set
    ``ansible_become: false`` for such a host, or use ``auto_ssh``.
  - connection_info - ``sftp_unavailable`` tells a subsystem that is not enabled from one whose program does not run.
  - >-
    connection_info - a failed become, a temporary folder that cannot be made, and a Kerberos failure that is no refusal of
    the account each get advice that fits.
  - A Windows host under WDAC or AppLocker is ``unknown``, with the reason, and no longer ``unreachable``.
  - An error of an SSH proxy command is no longer taken for a missing Python on the host, or for a refused login.
