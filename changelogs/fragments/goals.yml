---
major_changes:
  - >-
    Every change to a host serves a goal, which the report and check mode name. The goal and its variables stay on the
    node, so a plain repair finishes one that was cut short.
  - >-
    With the CA host as ``nodecert_delegate``, the old certificate is revoked after the new one is in place. A working
    node is never down, so forced re-keys and early renewals go in batches.
minor_changes:
  - A delegate's own ``nodecert_puppet_config`` finds a CA that is not where its package put it.
  - The check for clones also asks the CA host's PuppetDB, so it sees nodes behind compilers.
  - The report of ``decommission`` calls its names retired.
breaking_changes:
  - >-
    A repair holds a working agent whose certificate it would replace unasked, with ``change_not_asked``. To replace it,
    list the host in ``nodecert_force_reenrol``.
  - >-
    ``nodecert_previous_name`` holds a host that does not have that name's key, with ``previous_name_not_held``. For a
    host that was rebuilt and renamed, give its trusted facts in ``nodecert_puppet_extensions``, and retire the old name
    with ``decommission``.
  - >-
    A rename is held with ``identity_would_change`` if it would alter a trusted fact that the host has under its new
    name, and with ``duplicate_name`` if two hosts have the old key. Give the facts in ``nodecert_puppet_extensions``, or
    use ``--limit``.
  - >-
    A rename that release 0.2.0 left unfinished is held with ``previous_name_unsettled``. Give ``nodecert_previous_name``
    again.
  - >-
    ``decommission`` examines the inventory's hosts of its names, and holds a name that shows life or has alt names, with
    ``name_still_alive``. Add ``--become``, and list such a name in ``nodecert_force_retire``. That also retires a compiler,
    which used to be held with ``infrastructure_host``.
  - >-
    ``decommission`` and a forced repair fail with ``old_key_still_valid`` if the CA's API cannot revoke an earlier
    certificate of the name. Run them with the CA host as ``nodecert_delegate``.
  - >-
    A node whose name was retired while its repair was unfinished is held with ``revoked_on_purpose``. To bring it back,
    list it in ``nodecert_reenrol_revoked``.
  - >-
    With ``alt_names`` in ``nodecert_puppet_ca_allows``, a Puppet node without ``dns_alt_names`` gets the entries of
    ``nodecert_addresses`` as the alt names of its next certificate, and ``identity_drift`` until then. If the variable
    lists what a whole group may ask for, set it for each host instead.
  - >-
    A value that ``-e`` cuts at a blank, as in ``-e "nodecert_decommission=a, b"``, stops the run. Write it as the message
    shows.
bugfixes:
  - >-
    A plain repair leaves a working node alone whose key it cannot read, or whose certificate is from a second CA.
  - >-
    A retirement or a new key also revokes the certificate that a renewal had left to lapse.
  - The delegate takes the CA host's ``certname`` from the ``[server]`` section too.
