---
ancestor: null
releases:
  0.1.0:
    changes:
      release_summary: The first release. It diagnoses and repairs the enrolment of
        Puppet agents and kubelets, with the playbooks ``diagnose``, ``repair``, ``approve_csrs``,
        ``check_connection`` and ``merge_reports``.
    fragments:
      - 0.1.0.yml
    modules:
      - description: Measure a node's clock against its authority
        name: clock_sync_info
        namespace: ''
      - description: Find out why Ansible cannot reach a host
        name: connection_info
        namespace: ''
      - description: Tell what the authority holds for a node, and whose key it carries
        name: csr_state_info
        namespace: ''
      - description: Find out why a node cannot get or use its certificate
        name: enrolment_info
        namespace: ''
      - description: Try an agent's TLS connection, stage by stage
        name: handshake_info
        namespace: ''
      - description: Tell whether a certificate, a key and a request belong together
        name: key_match_info
        namespace: ''
      - description: Approve the kubelet certificate requests that pass, and no others
        name: kubelet_csr_approval
        namespace: ''
      - description: List a cluster's kubelet certificate requests, each with a verdict
          and its reason
        name: kubelet_csr_info
        namespace: ''
      - description: Sign, revoke or remove one name at a Puppet CA
        name: puppet_ca_certificate
        namespace: ''
      - description: List a Puppet CA, and read its records
        name: puppet_ca_info
        namespace: ''
      - description: Put back the files that a repair replaced
        name: quarantine_restore
        namespace: ''
    plugins:
      connection:
        - description: Connect through SSH to POSIX and Windows hosts alike, with
            no settings
          name: auto_ssh
          namespace: null
    release_date: '2026-12-25'
  0.2.0:
    changes:
      breaking_changes:
        - A Puppet node whose Ruby cannot be run is ``unknown`` unless its last run
          bears our reading out. Put the agent's ``ruby`` on the login's PATH.
        - A host whose Python is missing or too old is ``unknown`` with ``python_unusable``,
          and no longer ``unreachable``. Both fail a run by default. Add ``unknown``
          to a ``nodecert_fail_on`` that has only ``unreachable``.
        - A kubelet request is not approved while the same request stands denied.
          To overrule the denial, list the node in ``nodecert_reenrol_revoked``, or
          in the option ``overrule_denials`` of ``kubelet_csr_approval``.
        - A kubelet that does not run is ``broken`` with ``kubelet_down``, and its
          exec plugin is run to read its Lease. For a node that is stopped on purpose,
          add the code to ``nodecert_ignore``.
        - A new AWX import leaves the nightly schedule switched off. Enable it in
          AWX. One that exists keeps its state.
        - A renewal of a certificate that ends within 90 days no longer revokes it.
          To have it revoked, use ``nodecert_force_reenrol``.
        - A repair fails each host whose work was held, lost or left over, also if
          the host still works. To get exit status 0 regardless, set ``nodecert_fail_on=never``
          and read the report.
        - A repair that would lose a trusted fact or alt name is held as ``identity_would_change``.
          Give the old CA in ``nodecert_puppet_previous_bundle``, or the facts in
          ``nodecert_puppet_extensions``, where null drops one.
        - After the ``diagnose`` role, only the hosts at fault fail, and the others
          go on with the play. To stop them all, set ``any_errors_fatal`` on the play.
        - Control plane nodes are repaired after the workers, still one at a time.
          To repair them first, run with ``--limit``.
        - Merging reports needs the Python package ``jsonschema`` on the controller.
          Run ``pip install -r requirements.txt`` again, and rebuild your execution
          environment.
        - More renewals than ``nodecert_max_reenrol`` are no longer held. Each run
          renews those that end soonest. To renew none, leave ``nodecert_renew_within``
          unset.
        - Revoking is held as ``ca_access_missing`` if the credential may not list
          the CA. Allow it ``certificate_statuses``.
        - Setting ``nodecert_hosts`` in the inventory, or to an empty list, stops
          the run, where it used to select every host. Give it with ``-e``, or use
          ``--limit``.
        - The ``check_connection`` playbook and ``connection_info`` run a module on
          the host and copy a temporary file to it. A POSIX host needs Python to be
          ``healthy``. The cause ``connection_not_checked`` is gone, as every connection
          is tried.
        - The imported AWX templates check SSH host keys. Import again with ``awx_known_hosts``,
          or with ``awx_check_host_keys=false``.
        - The module ``puppet_ca_certificate`` refuses to revoke or remove the server's
          own name and the credential's. Use ``puppetserver ca`` on the CA host for
          those.
        - The playbooks fail the hosts that are at fault, and no longer the first
          host of the play. A script that looked for one failed host in the recap
          should read the exit status or ``nodecert_summary``.
        - The steps of a Puppet repair end with ``fetch``, ``prove``, ``swap`` and
          ``install_trust``. A program that took ``prove`` for the last entry of ``done``
          should test the host's ``status``.
      bugfixes:
        - A kubelet repair goes on when the cluster's own approver is quicker.
        - A renewal that fails or is killed leaves the node working.
        - Kubelet drop-ins are read from subfolders and merged, and kubeconfigs are
          read in more forms of YAML.
        - Nodes with the packaged defaults of Puppet 5.5, Puppet 8 and OpenVox are
          no longer called broken.
        - The cap and the report span the batches of a play with ``serial``, and nothing
          carries over from one play to the next.
      major_changes:
        - A Puppet agent's own library is asked before a host is called broken and
          before any change, on Linux and Windows.
        - A kubelet is ``healthy`` only while it runs and its Lease is renewed, and
          its repair is proved only when it is back.
        - New playbook ``decommission``, which retires Puppet names whether or not
          their hosts answer.
        - New variables ``nodecert_force_reenrol``, ``nodecert_fix_drift`` and ``nodecert_previous_name``,
          for a leaked key, a changed role and a renamed host.
      minor_changes:
        - A diagnosis of a healthy POSIX host takes about as long as one ``ping``.
        - A kubelet whose way to the API server is its own static pod is repaired
          through the delegate.
        - Every run also writes ``report.csv``, ``report.prom`` and ``needs-repair.txt``.
        - New variables ``nodecert_new_nodes`` and ``nodecert_kubelet_serving_bundle``.
          ``nodecert_addresses`` takes prefixes. Apply ``docs/rbac.yml`` again for
          these, since it now allows listing Nodes and watching requests.
        - New variables ``nodecert_warn_within`` and ``nodecert_ignore``. ``nodecert_fail_on``
          also takes the codes of findings.
        - On Windows, a repair takes the agent's run lock and no longer pauses its
          service.
        - The certificates and kubeconfigs of a kubeadm control plane are checked.
        - The node modules fall back on the inventory's ``nodecert_*`` variables,
          and each answers its question in one field.
        - The report page keeps its view in the URL, exports the filtered hosts, prints
          whole, and fits a narrow screen.
      release_summary: A repair makes and proves the new files before it replaces
        the old, the agent itself confirms each verdict, and the collection looks
        after a certificate's whole life. Reports, approved plans and quarantines
        of 0.1.0 still open.
      security_fixes:
        - A certificate's ``pp_preshared_key`` no longer reaches the node's syslog,
          nor a proxy password a file on the controller.
        - A key that was revoked is never signed again, and a revoked machine cannot
          take its name back from a successor.
        - An approved plan pins the trusted facts and alt names that will be signed.
        - Terminal escapes in a node's text no longer reach the terminal under ``--diff``.
    fragments:
      - 0.2.0.yml
    release_date: '2026-12-29'
