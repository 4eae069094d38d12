---
# The defaults are in plugins/plugin_utils/_model/settings.py. Numbers and flags are `raw`, because a survey sends them
# as strings, even empty ones; the actions check them. `make docs` generates from this file.
argument_specs:
  main:
    short_description: Find out why nodes cannot get or use their certificate
    description:
      - Changes nothing, and needs no CA credential. Prints a summary by cause, and writes the report.
    options:
      nodecert_hosts:
        type: raw
        description: >-
          The host pattern that the playbooks run on, such as C(web:db). Give it with C(-e). If the
          inventory sets it, the run stops. Default: C(all).
      nodecert_agents:
        type: raw
        description: >-
          The agents to look for on a host: C(puppet), C(kubelet) or both. Default: those found.
      nodecert_name:
        type: raw
        description: >-
          The certname or node name that this host may have, such as C(web1.example.com), or a list
          of them. A node is repaired only under such a name. Without it, the host may have its
          C(inventory_hostname) or C(ansible_host), in any letter case.
      nodecert_domains:
        type: raw
        description: >-
          Domains that may follow a host's short name. With C([example.com]), the host C(web1) may
          also be named C(web1.example.com). Without it, a short name stands only for itself.
      nodecert_addresses:
        type: raw
        description: >-
          Further DNS names and IP addresses that a node's certificate may have. Give a list for a
          host, such as C([www.example.com, 10.0.8.4]), or a mapping from node names to such lists.
          For kubelets it also takes prefixes, such as C(10.0.8.0/24). Without it, the inventory
          vouches only for the host's names.
      nodecert_delegate:
        type: str
        description: >-
          The host that talks to the authority, such as C(puppet.example.com). C(become) applies to
          that host unless it is C(localhost). Default: C(localhost).
      nodecert_timeout:
        type: raw
        description: >-
          How many seconds the probe waits for each connection and each answer. Repair steps wait
          three times as long. Default: C(10).
      nodecert_puppet_extensions:
        type: raw
        description: >-
          The trusted facts that a host's new certificate gets, such as C({pp_role: web}). A fact
          with the value C(null) is dropped. The word C(requested) accepts the facts that the node
          asks for, except for authorisation extensions. Without it, a new certificate keeps the
          facts of the old one, and gains none.
      nodecert_puppet_ca_allows:
        type: raw
        description: >-
          What your CA is set to sign, since its API does not tell: C(alt_names),
          C(authorization_extensions) or both. Without it, a repair that needs one of them is held.
      nodecert_puppet_previous_bundle:
        type: str
        description: >-
          After you have replaced the CA, the path on the delegate of the old CA's certificates,
          such as C(/etc/nodecert/old-ca.pem). The trusted facts and alt names that the old CA
          signed then carry over. Without it, a repair that would lose them is held.
      nodecert_puppet_new_server:
        type: raw
        description: >-
          The server to which a repair moves the agent, as C(HOST) or C(HOST:PORT), such as
          C(puppet8.example.com). The port is 8140 unless it is given. The CA access variables then
          describe the new CA, and O(nodecert_puppet_previous_bundle) the old one. A diagnosis
          shows who has moved. Without it, no setting of the agent is ever changed.
      nodecert_puppet_config:
        type: str
        description: >-
          The path of the agent's C(puppet.conf) on the node, such as C(/opt/puppet/puppet.conf).
          Default: where Puppet's packages put it.
      nodecert_puppet_settings:
        type: raw
        description: >-
          Settings that the agent gets on its command line, such as C({server: puppet.example.com}).
          They override C(puppet.conf). You need this for an agent that runs from cron, since only a
          running agent's flags can be read. To change the agent's server, use
          O(nodecert_puppet_new_server) instead.
      nodecert_puppet_ca_url:
        type: str
        description: >-
          The URL of the Puppet CA, such as C(https://puppet.example.com:8140). If the delegate is
          the CA host, leave this and the next three out, since the server's own are found.
      nodecert_puppet_ca_bundle:
        type: str
        description: >-
          The path on the delegate of the CA's certificates, such as C(/etc/nodecert/ca.pem). The CA
          is verified against them, and a repair installs them on a node.
      nodecert_puppet_ca_cert:
        type: str
        description: >-
          The path on the delegate of a certificate that may administer the CA, such as
          C(/etc/nodecert/admin.pem). A diagnosis does not need one.
      nodecert_puppet_ca_key:
        type: str
        description: >-
          The path on the delegate of the private key of C(nodecert_puppet_ca_cert), such as
          C(/etc/nodecert/admin.key).
      nodecert_puppet_server_reload_command:
        type: str
        description: >-
          The shell command with which C(renew_authority) makes Puppet Server read its files anew,
          and starts it if it is down, such as C(systemctl restart puppetserver). Without it, the
          server's service is used.
      nodecert_puppetdb_reload_command:
        type: str
        description: >-
          The shell command with which C(renew_authority) makes PuppetDB read its files anew, and
          starts it if it is down, such as C(systemctl restart puppetdb). Without it, PuppetDB's
          service is used.
      nodecert_kubeconfig:
        type: str
        description: >-
          The path on the delegate of your own kubeconfig, such as C(/etc/nodecert/kubeconfig).
          Without it, the delegate uses C(K8S_AUTH_*), C(KUBECONFIG), C(~/.kube/config) or its pod's
          service account.
      nodecert_kube_context:
        type: str
        description: >-
          The context to use in your kubeconfig, such as C(production). Default: the current one.
      nodecert_machine_namespace:
        type: str
        description: >-
          The one namespace whose Machines vouch for a node's addresses. Default:
          C(openshift-machine-api).
      nodecert_machine_wait:
        type: raw
        description: >-
          How many seconds to wait for a Machine to list an address that its node asks for. Default:
          C(0).
      nodecert_issue_timeout:
        type: raw
        description: >-
          How many seconds to wait for the cluster's signer to issue the next certificate. With
          C(0), C(approve_csrs) does not wait, and a repair waits for the default time. Default:
          C(60).
      nodecert_kube_allow_unverified_tls:
        type: raw
        description: >-
          Whether a run may make changes in a cluster whose API server's certificate is not
          verified, and send it the token of an AWX credential. Default: C(false).
      nodecert_kubelet_kubeconfig:
        type: str
        description: >-
          The path of the kubelet's kubeconfig on the node, such as C(/etc/kubernetes/kubelet.conf).
          Default: from the kubelet's flags or its distribution.
      nodecert_kubelet_bootstrap_kubeconfig:
        type: str
        description: >-
          The path of the kubelet's bootstrap kubeconfig on the node, such as
          C(/etc/kubernetes/bootstrap-kubelet.conf). Default: from the kubelet's flags or its
          distribution.
      nodecert_kubelet_cert_dir:
        type: str
        description: >-
          The kubelet's certificate folder on the node, such as C(/var/lib/kubelet/pki). Default:
          from the kubelet's flags or its distribution.
      nodecert_kubelet_restart_command:
        type: str
        description: >-
          The shell command that restarts the kubelet, such as C(rc-service kubelet restart). A node
          without the systemd unit C(kubelet.service) needs it. Default: a restart of that unit.
      nodecert_kubelet_serving_bundle:
        type: raw
        description: >-
          The path on the delegate of the CA that signs kubelet serving certificates, such as
          C(/etc/nodecert/serving-ca.pem). Default: the cluster's CA.
      nodecert_control_plane_restart_command:
        type: str
        description: >-
          The shell command with which C(renew_authority) restarts one component of a control plane,
          such as C(/usr/local/bin/restart-component). It gets the component's name as its argument.
          Without it, C(crictl) stops the container. On a node without C(crictl), the manifest gets an annotation.
      nodecert_new_nodes:
        type: raw
        description: >-
          The names of joining nodes, such as C([worker-7]). C(approve_csrs) may approve the first
          client request of each without a login to the node. With C(machines), a new Machine
          vouches for its node. The name of an existing Node is never given away.
      nodecert_max_clock_skew:
        type: raw
        description: >-
          How many seconds a node's clock may be off before it gets the finding C(clock_skew).
          Default: C(60).
      nodecert_fix_clock:
        type: raw
        description: >-
          Whether a repair may resync or step a node's clock. Default: C(false).
      nodecert_time_servers:
        type: raw
        description: >-
          The time servers that C(nodecert_fix_clock) gives a host that has no source, such as
          C([ntp1.example.com]). Without it, such a host's clock is only stepped.
      nodecert_reenrol_revoked:
        type: raw
        description: >-
          The names that a repair may re-enrol although somebody revoked their certificate or denied
          their request, such as C([web1.example.com]). Without it, such a host is held.
      nodecert_renew_within:
        type: raw
        description: >-
          A repair renews each certificate that expires within this many days, such as C(30). It
          leaves a certificate that the agent renews itself, or that was signed within the last day.
          Default: off.
      nodecert_force_reenrol:
        type: raw
        description: >-
          The names or hosts that get a new key and certificate although they work, such as
          C([web1]). As a variable of a host or role, it may also be C(true). A Puppet agent's old
          certificate is revoked.
      nodecert_fix_drift:
        type: raw
        description: >-
          Whether a repair reissues the certificate of a host with the finding C(identity_drift). Default: C(false).
      nodecert_previous_name:
        type: raw
        description: >-
          The certname that this host had before a rename, such as C(old1.example.com). Its trusted
          facts carry over, and the old name is retired once the new one works. With C(none), the
          old name is left alone. Without it, a host that seems to have been renamed is held.
      nodecert_decommission:
        type: raw
        description: >-
          The certnames that the C(decommission) playbook revokes and deletes, such as
          C([old1.example.com]). Patterns are refused. The C(repair) playbook refuses this variable
          with C(-e), and ignores it in an inventory.
      nodecert_force_retire:
        type: raw
        description: >-
          The names that C(decommission) retires although they show life or have a server's alt
          names, such as C([web1.example.com]). Without it, such a name is held.
      nodecert_renew_authority:
        type: raw
        description: >-
          The parts that the C(renew_authority) playbook renews although they are not due: C(ca),
          C(crl), C(server) or C(control_plane). Without it, the playbook renews what has ended, or
          ends within C(nodecert_warn_within).
      nodecert_authority_days:
        type: raw
        description: >-
          The new life in days of a CA that C(renew_authority) extends, such as C(3650). Without it,
          the CA gets the life that it had.
      nodecert_reason:
        type: raw
        description: >-
          Why this run makes changes, such as C(CHG-1234). It goes into the record of changes.
      nodecert_max_reenrol:
        type: raw
        description: >-
          The most hosts that one run may re-enrol, retire or set the clock of. If more need it, the
          run holds them all, since they probably share a cause. Renewals and moves beyond it wait
          for the next run. Default: C(10).
      nodecert_batch:
        type: raw
        description: >-
          How many hosts are repaired at once. If a host's repair fails after its first step, the
          later batches do not start. Default: C(10).
      nodecert_lock_timeout:
        type: raw
        description: >-
          How many seconds a repair waits for a Puppet run to finish. Default: C(60).
      nodecert_approved_plan:
        type: raw
        description: >-
          The plan that a diagnosis passed on with C(set_stats), as in an AWX workflow. A repair
          holds each host that is not in the plan, or whose state has changed since. Without it, a
          repair needs no approval, unless C(nodecert_require_plan) is set.
      nodecert_require_plan:
        type: raw
        description: >-
          Whether a repair holds every host if there is no C(nodecert_approved_plan). Default:
          C(false).
      nodecert_report_dir:
        type: str
        description: >-
          The folder on the controller for the report's files. A relative path starts at the working
          directory. Default: C(nodecert-report).
      nodecert_report_host:
        type: str
        description: >-
          A POSIX host that keeps a copy of each report and the record of changes, such
          as C(reports.example.com). Set it under
          AWX, where a job's files vanish. Without it, no copy is made.
      nodecert_report_host_dir:
        type: str
        description: >-
          The folder on C(nodecert_report_host) for the copies. Each run makes a dated folder in it.
          Default: C(~/nodecert-reports).
      nodecert_merge_reports:
        type: raw
        description: >-
          The reports on the controller that the C(merge_reports) playbook merges, such as C([linux,
          slices/*]). Each is a C(report.json), its folder, or a glob for either. In an AWX
          workflow, the playbook finds the earlier jobs' copies without it.
      nodecert_fail_on:
        type: raw
        description: >-
          The statuses and finding codes that fail a host once the report is written, such as
          C([broken, ca_expiring]). It may differ by host. C(planned) fails a host that has a repair
          planned, C(new) one with an error or warning that the earlier report did not have, and
          C(never) fails no host. A run that judged no host fails too, except with
          C(never). Default: C(broken, unknown, unreachable).
      nodecert_warn_within:
        type: raw
        description: >-
          How many days before it expires a certificate, CA or CRL gets a warning, such as C(30).
          Without it, the warning comes in the last tenth of its life, and at most 180 days before
          its end. For a Puppet CA, its CRLs and its servers it comes at least 30 days ahead.
      nodecert_ignore:
        type: raw
        description: >-
          The findings that you accept, such as C([clock_not_synced]). Each is a code, or a mapping
          with C(code) and optionally C(until) and C(reason). They stay in the report and fail no
          host, up to and including the day C(until). An ignored warning leaves its host C(healthy),
          but an ignored error leaves it C(broken).
