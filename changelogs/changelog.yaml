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
  0.3.0:
    changes:
      breaking_changes:
        - A failing classifier, server or load balancer gives ``server_fails`` instead
          of ``agent_refuses``. Change the code where ``nodecert_ignore``, ``nodecert_fail_on``
          or an alert names it.
        - A host whose agent still works after a failed step has the status ``warning``
          instead of ``broken``. The repair still fails it. To alert on such hosts,
          match on ``repair_failed``.
        - A host whose files cannot be written or replaced is held with ``rehearsal_failed``,
          where it used to fail with ``repair_failed`` or to break. Remove the cause
          that the message quotes. If you match on ``repair_failed`` for a full disk,
          match on the hold.
        - A run in another container with the controller's host name is held with
          ``agent_busy`` while a lease lasts. After a killed run in such a container,
          wait five minutes.
        - A run on some hosts keeps the inventory's other hosts in the report's files,
          also in ``needs-repair.txt``. To have only the run's own hosts, give it
          a ``nodecert_report_dir`` of its own, or pass over the entries that have
          ``kept``.
        - A run that fails on ``broken``, as it does by default, also fails when a
          CA, a CRL or a server's certificate is in its last 30 days. To accept that
          for a while, put ``ca_expiring``, ``ca_crl_expiring`` or ``server_cert_expiring``
          in ``nodecert_ignore``.
        - A value that ``-e`` cuts at a blank, as in ``-e "nodecert_decommission=a,
          b"``, stops the run. Write it as the message shows.
        - A verified connection refuses a server whose certificate has MD5, a key
          below 1024 bits, or SHA-1 or a key below 2048 bits under a CA that has neither.
          Give such a server a new certificate.
        - A working agent whose certificate a repair would replace unasked is held
          with ``change_not_asked``, and a working kubelet is not re-enrolled for
          having another name than its host. To replace the certificate, list the
          host in ``nodecert_force_reenrol``.
        - Nothing is changed at an authority or on a clock unless ``changes.jsonl``
          can be written, in ``nodecert_report_dir`` and on ``nodecert_report_host``.
          That also holds for the role ``reenrol`` and the modules ``puppet_ca_certificate``
          and ``kubelet_csr_approval``. If your play runs in a folder that it cannot
          write to, set ``nodecert_report_dir``.
        - Puppet - ``nodecert_previous_name`` holds a host that does not have that
          name's key, with ``previous_name_not_held``. For a host that was rebuilt
          and renamed, give its trusted facts in ``nodecert_puppet_extensions``, and
          retire the old name with ``decommission``.
        - Puppet - a diagnosis also asks for a catalog that cannot be compiled, so
          that a node which is denied only catalogs is ``broken``. Puppet Server logs
          one error line for it, which names ``nodecert-access-check``. If you alert
          on that log, leave those lines out.
        - Puppet - a key or certificate that root has linked to a file in another
          folder stays a link, and that file is replaced. If something else needs
          the old file, give it a copy of its own before you renew.
        - Puppet - a node is held with ``rehearsal_failed`` if one file serves as
          two of key, certificate, CA bundle and CRL. Give each a copy of its own.
        - Puppet - a node whose key is a link into a volume that is gone is no longer
          re-enrolled. Mount the volume, or remove the link.
        - Puppet - a rename from a revoked name, and a node whose name was retired
          while its repair was unfinished, are held with ``revoked_on_purpose``. To
          go on, list the node's name in ``nodecert_reenrol_revoked``.
        - Puppet - a rename is held with ``identity_would_change`` if it would alter
          a trusted fact that the host has under its new name, and with ``duplicate_name``
          if two hosts have the old key. Give the facts in ``nodecert_puppet_extensions``,
          or use ``--limit``.
        - Puppet - a rename that 0.2.0 left unfinished is held with ``previous_name_unsettled``.
          Give ``nodecert_previous_name`` again.
        - Puppet - a repair whose files would work only under ``nodecert_puppet_settings``
          is held with ``settings_not_in_use``, since it could break an agent that
          does not get them. To give an agent another CA, add ``nodecert_puppet_new_server``.
        - Puppet - while the PuppetDB in the CA host's ``puppetdb.conf`` does not
          answer, a rebuilt node is held with ``authority_unusable`` and a name to
          retire with ``name_still_alive``. Bring it back, or use ``nodecert_force_reenrol``
          or ``nodecert_force_retire``.
        - Puppet - with ``alt_names`` in ``nodecert_puppet_ca_allows``, a node without
          ``dns_alt_names`` gets the entries of ``nodecert_addresses`` as the alt
          names of its next certificate, and ``identity_drift`` until then. If the
          variable lists what a whole group may ask for, set it for each host instead.
        - Run ``awx/import.yml`` again, so that the slices of a sliced diagnosis are
          not taken for each other's earlier report.
        - The controller needs the Python package ``fastjsonschema``, in place of
          ``jsonschema``. Run ``pip install -r requirements.txt`` again, and rebuild
          your execution environment.
        - The hold ``ca_access_missing`` means only what a credential or an access
          variable cures. An authority that is down, out of reach or faulty, and a
          delegate that cannot run, give ``authority_unusable``. A certname that no
          CA takes gives ``ca_would_refuse``, and a kubelet's request that keeps changing
          ``plan_changed``. If an alert looks for ``ca_access_missing`` to learn of
          an outage, make it look for ``authority_unusable`` too.
        - '``repair`` stops if ``-e`` gives it ``nodecert_decommission``, and ``decommission``
          if it gets ``nodecert_force_reenrol``. They used to pass without doing that
          work. Give each variable to its own playbook.'
        - decommission - it examines the inventory's hosts of its names, and holds
          a name that shows life or has alt names, with ``name_still_alive``. Add
          ``--become``, and list such a name in ``nodecert_force_retire``. That also
          retires a compiler, which used to be held with ``infrastructure_host``.
        - decommission - it fails with ``old_key_still_valid`` if the CA's API cannot
          revoke an earlier certificate of the name, and so does a forced repair.
          Run them with the CA host as ``nodecert_delegate``.
        - decommission - it stops if ``--limit`` leaves out a host whose name differs
          from a retired one only by the domain. Widen the limit, or list the name
          in ``nodecert_force_retire``.
        - kubelet - ``nodecert_name`` no longer names a running kubelet whose flags
          show that it takes the host's name. If the host is then held with ``name_not_vouched``,
          add the kubelet's name to ``nodecert_name``.
        - kubelet - a ``nodecert_kubelet_kubeconfig`` or ``nodecert_kubelet_cert_dir``
          that contradicts the running kubelet's flags is ``config_invalid``, since
          a repair changed the wrong files. Correct the variable, or leave it out.
        - kubelet - a kubelet is not restarted if it could not come back, because
          its ``tlsCertFile`` or self-signed pair is unusable, or its host was renamed
          while it ran. Follow the advice of ``kubelet_down`` or ``config_invalid``
          first.
        - kubelet - a prefix in ``nodecert_addresses`` vouches only if the credential
          may get the Service ``kubernetes``. Apply ``docs/rbac.yml`` again.
        - kubelet - a working kubelet whose program, configuration or unit has changed
          since it started is held with ``rehearsal_failed``, since a restart could
          take it down. Restart it yourself, and repair again.
        - kubelet - the token in ``K8S_AUTH_API_KEY`` is not sent to a server that
          does not verify, even under ``K8S_AUTH_VERIFY_SSL=False``. Paste the cluster's
          CA into the AWX credential, or set ``nodecert_kube_allow_unverified_tls``.
        - kubelet - with ``kubelet_down`` in ``nodecert_ignore``, a kubelet that is
          down is not repaired and started, and a working one is not restarted for
          any ignored finding. To have it repaired, take the code out of that list.
        - quarantine_restore - it refuses to undo a re-key, rename or renewal that
          revokes the old certificate, even an unfinished one, since that broke the
          agent. If you need the old files, copy them from the folder, whose ``manifest.json``
          has their places.
      bugfixes:
        - A clock that the classic ntpd finds hours or days off is no longer stepped
          by an offset that ``ntpq`` has cut short.
        - A rename fails if only the inventory has the new name. It used to pass without
          doing anything.
        - A repair can finish when a folder above the ssldir or the kubelet's certificate
          folder is a link.
        - A run on one host, or of ``check_connection``, no longer wipes the fleet's
          metrics.
        - A swap that fails halfway puts back what it has moved, and one that is killed
          no longer parts a key from its certificate.
        - In a merge, a repair that was cut short passes the cap, as it does in one
          run. A host's entry has the new field ``resumes``.
        - In a merge, an old ``healthy`` no longer wins over a newer ``unreachable``.
        - On the report page, a link or Back brings the open host into view. The command
          to copy works in a clone, and is not offered for a repair that would be
          held. A kubelet's serving certificate is no longer held against its client
          key. A print is complete.
        - One host's malformed evidence no longer stops the run of all.
        - Puppet - a ``server`` in mixed case, and a server's or CA's certificate
          that is not valid yet or too weak, are named as the cause. A server's error
          text or weak Diffie-Hellman key is no longer taken for a weak certificate.
        - Puppet - a diagnosis no longer makes the missing parent of a ``vardir``,
          ``logdir`` or ``codedir``.
        - Puppet - a folder in the place of an SSL file makes the node ``broken``
          instead of ``unknown``, and so does a wrong mode on a folder that is mounted
          read-only.
        - Puppet - a name that is retired while its repair is unfinished stays out
          under AWX too.
        - Puppet - a node is no longer ``healthy`` when its ssldir or vardir is read-only,
          full or a dead link (``agent_cannot_write``), its server has changed to
          a key that the agent refuses, its CA bundle or CRL is not UTF-8, its missing
          CRL cannot be fetched, ``routes.yaml`` breaks, or its ``prerun_command``
          or ``sourceaddress`` goes.
        - Puppet - a node is no longer ``healthy`` when the certificate that it would
          fetch is from another CA or for another name, or when its own CRL lists
          its server.
        - Puppet - a node whose server denies it only its node record is ``healthy``,
          since its agent works.
        - Puppet - a repair finishes when the server's classifier fails for a host
          whose facts it has not seen, as Foreman's does.
        - Puppet - a repair restarts a daemon of 6.5 to 6.27 or 7.0 to 7.16, which
          kept its old certificate. A diagnosis reports such a daemon as ``serves_old_cert``.
        - Puppet - a repair that installs another CA also replaces the old CA's CRL
          under ``certificate_revocation = false``.
        - Puppet - a working node is no longer faulted or re-enrolled for a certificate
          from a second CA that its server trusts, or for a key that the collection
          cannot read.
        - Puppet - the advice for an authority that ends no longer drops the server's
          alt names or the CRL's revocations.
        - Puppet - the agent's Ruby starts without the login's locale, under ``/opt/puppetlabs``
          without its ``RUBYOPT`` and ``GEM_HOME``, and on Windows with the OpenSSL
          variables that FIPS needs.
        - Puppet - the delegate takes the CA host's ``certname`` from the ``[server]``
          section too.
        - Puppet - the proof works on 6.13 and 6.14, and agents of 6.0 to 6.12 are
          judged with all their CRLs.
        - The AWX import attaches its notification to the job templates.
        - The finding ``foreign_certificates`` no longer lists expired certificates
          as valid.
        - When the result of a host's first step is lost, the later batches are held
          with ``earlier_batch_failed``.
        - Windows - a host under WDAC or AppLocker is ``unknown``, with the reason,
          instead of ``unreachable``.
        - Windows - an agent whose ``nodecert_puppet_config`` is not the service's
          own file no longer gets the service's flags.
        - 'connection_info - a Windows host that has the stock ``ssh`` or ``winrm``
          connection and becomes root with ``sudo`` gets ``become_method_wrong``,
          since Ansible''s own tasks fail there. Set ``ansible_become: false`` for
          it, or use ``auto_ssh``.'
        - connection_info - an SFTP program that does not run, a failed become, a
          temporary folder that cannot be made, a Kerberos failure and a failed proxy
          command are each named as the cause.
        - kubelet - ``ca_changed`` no longer overwrites ``pki/ca.crt`` on a control
          plane node.
        - kubelet - ``y`` is read as true, and ``--pod-manifest-path`` and a relative
          ``staticPodPath`` are followed.
        - kubelet - a certificate folder behind a dead link is ``config_invalid``,
          and the node is no longer enrolled anew.
        - kubelet - a kubelet whose API server has a 1024-bit key is judged by its
          Lease.
        - kubelet - a repair that is killed between two renames no longer keeps the
          old ``clientCAFile`` for good.
        - kubelet - a working kubelet is not restarted if swap has been turned on,
          its container runtime has stopped, a checkpoint is damaged, or an environment
          file or drop-in has been removed.
        - kubelet - approving several requests with a client certificate no longer
          fails now and then with a closed connection or a crash.
        - kubelet - an empty file in ``KUBECONFIG`` is passed over, as kubectl does.
        - kubelet - an error about a registry, a probe or a client is no longer quoted
          as the API server's refusal, and an error in the log counts only if the
          kubelet goes on repeating it. Logs in JSON and relative paths in flags are
          read.
        - kubelet - k3s with ``--node-name`` no longer gets ``cert_wrong_name``.
        - kubelet - no ``node_has_no_address`` for a kubelet that asks for a certificate
          with host names alone, as it does before Kubernetes 1.31 and with the gate
          ``AllowDNSOnlyNodeCSR``.
      major_changes:
        - A repair rehearses its swap before it changes anything at the authority.
          It writes each file at its true size and tries the renames.
        - A run compares its report with the earlier one. The summary and the page
          begin with what is new and what has cleared, each finding has ``since``,
          and ``nodecert_fail_on`` takes ``new``.
        - Every change to a host serves a goal, which the report and check mode name.
          The goal and its variables stay on the node, so a plain repair finishes
          one that was cut short.
        - 'The playbook ``renew_authority`` renews a Puppet CA, its CRLs, and the
          certificates and copies of its server, compilers and PuppetDB. A ``repair``
          then brings the agents up to date. The role ``reenrol`` does the same with
          ``tasks_from: renew_authority``, and notifies the topic ``nodecert authority
          renewed``.'
        - With the CA host as ``nodecert_delegate``, the old certificate is revoked
          after the new one is in place. A working node is never down, so forced re-keys
          and early renewals go in batches.
        - '``changes.jsonl`` records each change to an authority or a clock, with
          who made it and ``nodecert_reason``. The host that is changed logs a line
          too.'
        - '``nodecert_puppet_new_server`` moves Puppet agents to another server and
          CA, in waves and while they run. A diagnosis with the variable shows who
          has moved.'
        - '``renew_authority`` also renews a kubeadm control plane node by node, restarts
          and proves its components, and brings back a cluster whose certificates
          have all ended.'
      minor_changes:
        - A task of the roles that has nothing to do for a host shows ``ok`` instead
          of ``skipped``.
        - On Linux, setting the clock also sets the hardware clock. A clock that needs
          a second step is a warning.
        - On ansible-core 2.15, a playbook stops at its first task and says what it
          needs.
        - Puppet - ``config_invalid`` names settings that parse and cannot work, such
          as a URL in ``server``, a missing ``prerun_command``, or OpenVox 9 without
          ``server``. ``ca_unreachable`` says which setting named the server.
        - Puppet - a ``ca_fingerprint`` that no longer fits the CA's bundle is a warning
          on a node that still works.
        - Puppet - a delegate's own ``nodecert_puppet_config`` finds a CA that is
          not where its package put it.
        - Puppet - a repair takes an extended CA from the server even if ``nodecert_puppet_ca_bundle``
          is the old file. It also hands it to a host that is held as infrastructure
          and is no CA or PuppetDB.
        - Puppet - the check for clones also asks the CA host's PuppetDB, and knows
          the uptime on macOS and FreeBSD.
        - The AWX import has a template for ``renew_authority``, and names the API
          prefix of Automation Platform 2.5. The surveys ask for a reason.
        - The finding ``identity_changed`` tells of a certificate that changed since
          the last report, and not by a repair on record.
        - The probe and the steps of a repair are ordinary modules. The private module
          ``launcher`` is gone.
        - The report page says what a run changed and why it left a host alone, shows
          each host's goal, lists expiries by date, and also searches titles, holds
          and steps.
        - The summary prints an authority's faults before their consequences. A step
          in the report has its ``time``, ``cert_revoked`` gives the date on the CRL,
          and a serial in a message has the prefix ``0x``.
        - Windows - the diagnosis names a dead link or junction, a folder in the place
          of one of the agent's files, and a ``prerun_command`` or ``postrun_command``
          that cannot be found.
        - With ``nodecert_fix_clock`` and ``nodecert_time_servers``, a repair gives
          those servers to a host that has no time source, for chrony, ntpd, systemd-timesyncd,
          w32time outside a domain and macOS.
        - '``unlisted.csv`` judges the names that a Puppet CA has and the inventory
          does not. ``dead-names.yml`` hands the dead ones to ``decommission``, whose
          report calls its names retired.'
        - clock_sync_info - ``service.configurable`` names the service that a repair
          would give time servers.
        - kubelet - denied requests are noted in the ConfigMap ``kube-system/nodecert-denials``,
          also by a diagnosis, so that they hold from one AWX job to the next. ``docs/rbac.yml``
          creates it.
        - kubelet - new warnings for an expired self-signed ``kubelet.crt``, a ``clientCAFile``
          that shuts the API server out, and a certificate folder that cannot be written.
        - kubelet - the diagnosis finds a kubelet or a control plane component that
          still runs with an old certificate (``serves_old_cert``). ``repair`` restarts
          such a kubelet, and cures one that is down for a damaged self-signed pair.
        - kubelet - the diagnosis names settings that parse and cannot work, a deleted
          Node, a wrong extended key usage, a control plane's missing or damaged files,
          and an API server's certificate that has no alt name or is signed with SHA-1.
        - puppet_ca_info - ``is_other_server`` marks the certificate of a server beside
          the CA's own.
        - quarantine_restore - it waits for a Puppet run to end, and restarts a daemon
          that would miss the old files. The new options are ``lock_timeout`` and
          ``puppet_config``.
      release_summary: The collection now looks after a whole fleet and its authorities.
        It renews a Puppet CA or a kubeadm control plane, also after its end, moves
        agents to another server, gives hosts time servers, and says what is new and
        who changed what. Every repair has a goal, and is rehearsed. To upgrade, run
        ``pip install -r requirements.txt`` or rebuild your execution environment,
        run ``awx/import.yml`` and apply ``docs/rbac.yml`` again where you use them,
        and read the porting guide. Reports, approved plans and quarantines of 0.1.0
        and 0.2.0 still open.
      security_fixes:
        - A replaced key keeps its POSIX ACL, its SELinux label and its other extended
          attributes. It used to lose them, and its group could then read it. A link
          to a private key no longer becomes a file that the group may read.
        - A retirement, a rename or a new key also revokes the name's earlier certificates,
          such as one that a renewal had left to lapse.
        - Puppet - a delegate without a credential no longer believes a ticket that
          is signed with an empty key.
        - Verified connections, which carry the CA credential, no longer run at OpenSSL's
          security level 0, unless the server is too old for any other.
        - Without pipelining, a password in ``nodecert_puppet_settings`` no longer
          lies readable in Ansible's temporary file on the node.
        - kubelet - a diagnosis under AWX sent the cluster's token to an unverified
          server whenever the credential had no CA.
        - kubelet - a wide prefix in ``nodecert_addresses`` could get a node a certificate
          for the address at which pods reach the API server.
    fragments:
      - 0.3.0.yml
      - more.yml
    modules:
      - description: Private. Take the next steps in the renewal of a kubeadm control
          plane
        name: kubeadm_node_steps
        namespace: ''
      - description: Private. Find out whether a kubeadm control plane node can be
          renewed
        name: kubeadm_survey
        namespace: ''
      - description: Private. Take the next steps in the repair of a kubelet
        name: kubelet_node_steps
        namespace: ''
      - description: Private. Gather the evidence about a POSIX node's agents and
          its clock
        name: posix_examine
        namespace: ''
      - description: Private. Read the certificates and CRLs of a Puppet CA, compiler
          or PuppetDB
        name: puppet_authority_info
        namespace: ''
      - description: Private. Take the next steps in the renewal of a Puppet CA, compiler
          or PuppetDB
        name: puppet_authority_steps
        namespace: ''
      - description: Private. Read a Puppet CA for a plan, or take a batch's steps
          there
        name: puppet_ca_step
        namespace: ''
      - description: Private. Take the next steps in the repair of a Puppet agent
        name: puppet_node_steps
        namespace: ''
    release_date: '2027-01-01'
