---
minor_changes:
  - >-
    With ``nodecert_fix_clock`` and ``nodecert_time_servers``, a repair gives those servers to a host that has no time source,
    for chrony, ntpd, systemd-timesyncd, w32time outside a domain and macOS. Unless the service synchronises, its settings are
    put back.
  - On Linux, setting the clock also sets the hardware clock. A clock that needs a second step is a warning.
  - clock_sync_info - ``service.configurable`` names the service that a repair would give time servers.
  - >-
    The report page begins with what is new and what has cleared, says what a run changed and why it left a host alone, shows
    each host's goal, lists expiries by date, and also searches titles, holds and steps.
bugfixes:
  - A clock that the classic ntpd finds hours or days off is no longer stepped by an offset that ``ntpq`` has cut short.
  - >-
    On the report page, a link or Back brings the open host into view. The command to copy works in a clone, and is not
    offered for a repair that would be held. A kubelet's serving certificate is no longer held against its client key.
  - In print, the report page has every host, the evidence that was opened, whole charts and commands, and headings on each sheet.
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
