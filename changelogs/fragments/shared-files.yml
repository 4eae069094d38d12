---
breaking_changes:
  - >-
    A repair holds a Puppet node with ``rehearsal_failed`` if it would replace a file that serves as two of key,
    certificate, CA bundle and CRL. It used to break that agent. Give each a copy of its own.
  - >-
    A rename from a name whose certificate is revoked is held with ``revoked_on_purpose``. To go on, list the new name in
    ``nodecert_reenrol_revoked``.
  - >-
    ``decommission`` stops if ``--limit`` leaves out a host whose name differs from a retired one only by the domain.
    Widen the limit, or list the name in ``nodecert_force_retire``.
bugfixes:
  - A rename also revokes the old name's earlier certificates if the CA no longer has that name's record.
