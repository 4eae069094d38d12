---
breaking_changes:
  - >-
    kubelet - a kubelet that works is no longer re-enrolled because its certificate has another name than its host.
    To give it a certificate of its own, name it in ``nodecert_force_reenrol``.
  - >-
    kubelet - a kubelet is no longer restarted if it could not come back, because its ``tlsCertFile`` or self-signed pair is
    unusable, or its host was renamed while it ran. Follow the advice of ``kubelet_down`` or ``config_invalid`` first.
  - >-
    kubelet - with ``kubelet_down`` in ``nodecert_ignore``, a kubelet that is down is no longer repaired and started, and a
    working one is not restarted for any ignored finding. To have it repaired, take the code out of that list.
  - >-
    kubelet - ``nodecert_name`` no longer names a running kubelet whose flags show that it takes the host's name. If the host
    is then held as ``name_not_vouched``, add the kubelet's name to ``nodecert_name``.
  - >-
    kubelet - a repair whose files cannot be written or renamed is held as ``rehearsal_failed`` before anything is signed.
    Remove the cause that the hold quotes.
minor_changes:
  - >-
    kubelet - denied requests are noted in the ConfigMap ``kube-system/nodecert-denials`` where it exists, so that they hold
    from one AWX job to the next. Apply ``docs/rbac.yml`` again.
  - kubelet - a reissue or renewal that was cut short is finished by the next repair, without its variable.
  - >-
    kubelet - the probe compares the certificate on the kubelet's port with its files. ``repair`` restarts a kubelet that
    ``serves_old_cert``, and cures one that is down for a damaged self-signed pair.
  - >-
    kubelet - new warnings for an expired self-signed ``kubelet.crt``, a ``clientCAFile`` that shuts the API server out, and a
    certificate folder that cannot be written.
  - >-
    kubelet - the diagnosis names settings that parse and cannot work, a deleted Node, a wrong extended key usage, and an API
    server's certificate that has no alt name or is signed with SHA-1.
bugfixes:
  - >-
    kubelet - where the Lease cannot be read, an error in the log counts as ``agent_refuses`` only if the kubelet goes on
    repeating it. A kubelet whose API server has a 1024-bit key is judged by its Lease.
  - kubelet - ``ca_changed`` no longer overwrites ``pki/ca.crt`` on a control plane node.
  - kubelet - k3s with ``--node-name`` no longer gets ``cert_wrong_name``.
  - >-
    kubelet - no ``node_has_no_address`` for a kubelet that asks for a certificate with host names alone, as it does before
    Kubernetes 1.31 and with the gate ``AllowDNSOnlyNodeCSR``.
  - >-
    kubelet - an error about a registry, a probe or a client is no longer quoted as the API server's refusal. Logs in JSON and
    relative paths in flags are read.
