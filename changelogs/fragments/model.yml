---
breaking_changes:
  - >-
    The hold ``ca_access_missing`` now means only what a credential or an access variable cures. An authority that is
    down, out of reach or faulty, and a delegate that cannot run, hold a host with the new ``authority_unusable``.
    A certname that no CA takes holds it with ``ca_would_refuse``, and a kubelet's request that keeps changing while
    it is approved with ``plan_changed``. If an alert or a script looks for ``ca_access_missing`` to learn of an
    outage, make it look for ``authority_unusable`` too.
