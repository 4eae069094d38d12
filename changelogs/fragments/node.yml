minor_changes:
  - A repair rehearses its swap before it changes anything at the authority, on Windows too. It writes each file at its true size
    and tries the renames.
  - The probe and the steps of a repair are ordinary modules, with argument specs and check mode. The private module ``launcher`` is gone.
  - A task of the roles that has nothing to do for a host shows ``ok`` instead of ``skipped``, which ansible-core is deprecating
    in the result of an action.
breaking_changes:
  - A host whose files cannot be written or replaced is now held with ``rehearsal_failed``, where it used to fail with
    ``repair_failed`` or to break. Remove the cause that the message quotes, and run the repair again. If you match on
    ``repair_failed`` for a full disk, match on the hold.
  - A key or certificate of a Puppet agent that root has linked to a file in another folder stays a link, and that file is replaced.
    If something else needs the old file, give it a copy of its own before you renew.
  - A verified connection refuses a server whose certificate has MD5, a key below 1024 bits, or SHA-1 or a key below 2048 bits
    under a CA that has neither. Give such a server a new certificate.
  - A run in another container with the controller's host name is held with ``agent_busy`` while a lease lasts. After a killed run
    in such a container, wait five minutes.
security_fixes:
  - A replaced key keeps its POSIX ACL, its SELinux label and its other extended attributes. It used to lose them, and its group could
    then read it. A link to a private key no longer becomes a file that the group may read.
  - Verified connections, which carry the CA credential, no longer run at OpenSSL's security level 0, unless the server is too old for
    any other.
  - Without pipelining, a password in ``nodecert_puppet_settings`` no longer lies readable in Ansible's temporary file on the node.
bugfixes:
  - A swap that fails halfway puts back what it has moved, and one that is killed no longer parts a key from its certificate.
  - A second repair from a container with the controller's host name no longer takes the lease of a live run.
  - When the result of a host's first step is lost, the later batches are held with ``earlier_batch_failed``.
  - A repair can finish when a folder above the ssldir or the kubelet's certificate folder is a link. The empty quarantine that an
    earlier attempt left too open is made anew.
  - On Windows, an agent whose ``nodecert_puppet_config`` is not the service's own file no longer gets the service's flags.
