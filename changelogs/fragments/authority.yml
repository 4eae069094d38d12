---
major_changes:
  - >-
    The playbook ``renew_authority`` renews a Puppet CA, its CRLs, and the certificates and copies of its server, compilers and
    PuppetDB. A ``repair`` then brings the agents up to date. The role ``reenrol`` does the same with
    ``tasks_from: renew_authority``, and notifies the topic ``nodecert authority renewed``.
breaking_changes:
  - >-
    A run that fails on ``broken``, as it does by default, also fails when a CA, a CRL or a server's certificate is in its last
    30 days. To accept that for a while, put ``ca_expiring``, ``ca_crl_expiring`` or ``server_cert_expiring`` in ``nodecert_ignore``.
minor_changes:
  - An authority's faults are printed before their consequences on the hosts.
  - A ``ca_fingerprint`` that no longer fits the CA's bundle is a warning on a node that still works.
  - >-
    A repair takes an extended CA from the server even if ``nodecert_puppet_ca_bundle`` is the old file. It also hands it to a
    host that is held as infrastructure and is no CA or PuppetDB.
bugfixes:
  - The advice for an authority that ends no longer drops the server's alt names or the CRL's revocations.
