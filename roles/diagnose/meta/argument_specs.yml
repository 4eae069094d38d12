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
          The host pattern of the playbooks. Give it on the command line: in the inventory it stops the run.
          Default: C(all).
      nodecert_agents:
        type: raw
        description: >-
          Any of C(puppet) and C(kubelet). Default: those found.
      nodecert_name:
        type: raw
        description: >-
          The certname or node name, or several, that the inventory vouches for. Without it, C(inventory_hostname) and
          C(ansible_host) do, in any letter case.
      nodecert_domains:
        type: raw
        description: >-
          Domains under which a short name vouches too: C(web1) for C(web1.example.com).
      nodecert_addresses:
        type: raw
        description: >-
          Further DNS names and IP addresses that the inventory vouches for, as a host's list or a mapping by node name.
          For kubelets it also takes prefixes, such as C(10.0.8.0/24).
      nodecert_delegate:
        type: str
        description: >-
          The host that talks to the authority. C(become) applies to it unless it is C(localhost). Default:
          C(localhost).
      nodecert_timeout:
        type: raw
        description: >-
          Seconds that the probe waits for each connection and answer. Repair steps wait three times as long. Default:
          C(10).
      nodecert_puppet_extensions:
        type: raw
        description: >-
          Trusted facts that the inventory vouches for, or C(requested) to accept a node's own, authorisation
          extensions aside.
      nodecert_puppet_ca_allows:
        type: raw
        description: >-
          Any of C(alt_names) and C(authorization_extensions): what the CA is set to sign, which its API does not
          tell.
      nodecert_puppet_previous_bundle:
        type: str
        description: >-
          The path on the delegate of a replaced CA's certificates, so that identities which it issued are carried
          over.
      nodecert_puppet_config:
        type: str
        description: >-
          The path of the agent's C(puppet.conf). Default: found.
      nodecert_puppet_settings:
        type: raw
        description: >-
          Settings that the agent gets on its command line.
      nodecert_puppet_ca_url:
        type: str
        description: >-
          The CA, as C(https://host:8140).
      nodecert_puppet_ca_bundle:
        type: str
        description: >-
          The path on the delegate of the CA's certificates.
      nodecert_puppet_ca_cert:
        type: str
        description: >-
          The path on the delegate of an admin's certificate.
      nodecert_puppet_ca_key:
        type: str
        description: >-
          The path on the delegate of its key.
      nodecert_kubeconfig:
        type: str
        description: >-
          The operator's kubeconfig. Otherwise C(K8S_AUTH_*), C(KUBECONFIG), C(~/.kube/config) or the pod's account is
          used.
      nodecert_kube_context:
        type: str
        description: >-
          The context in it. Default: current.
      nodecert_machine_namespace:
        type: str
        description: >-
          The one namespace whose Machines vouch for addresses. Default: C(openshift-machine-api).
      nodecert_machine_wait:
        type: raw
        description: >-
          Seconds to wait for a Machine to list a requested address. Default: C(0).
      nodecert_issue_timeout:
        type: raw
        description: >-
          Seconds to wait for the signer's next certificate. With C(0), C(approve_csrs) does not wait, and a repair
          waits as by default. Default: C(60).
      nodecert_kube_allow_unverified_tls:
        type: raw
        description: >-
          Whether changes may be made in a cluster whose certificate is not verified. Default: C(false).
      nodecert_kubelet_kubeconfig:
        type: str
        description: >-
          The kubelet's kubeconfig on the node. Default: found.
      nodecert_kubelet_bootstrap_kubeconfig:
        type: str
        description: >-
          Its bootstrap kubeconfig. Default: found.
      nodecert_kubelet_cert_dir:
        type: str
        description: >-
          Its certificate folder. Default: found.
      nodecert_kubelet_restart_command:
        type: str
        description: >-
          The command that restarts it. Default: found.
      nodecert_kubelet_serving_bundle:
        type: raw
        description: >-
          The path on the delegate of the CA that signs kubelet serving certificates, where that is not the cluster's CA.
      nodecert_new_nodes:
        type: raw
        description: >-
          The names of joining nodes whose first client request C(approve_csrs) may approve without a login to the node,
          or C(machines) to let a new Machine vouch. The name of an existing Node is never given away.
      nodecert_max_clock_skew:
        type: raw
        description: >-
          Seconds of offset that deserve a warning. Default: C(60).
      nodecert_fix_clock:
        type: raw
        description: >-
          Whether a repair may resync or step a node's clock. Default: C(false).
      nodecert_reenrol_revoked:
        type: raw
        description: >-
          Names that may be re-enrolled although somebody revoked their certificate or denied their request.
      nodecert_renew_within:
        type: raw
        description: >-
          A repair renews the certificates that end within this many days, unless the agent renews them itself. One that
          was signed within the last day is kept.
          Default: off.
      nodecert_force_reenrol:
        type: raw
        description: >-
          Names or hosts that get a new key and certificate although they work, or C(true) as a variable of a host or
          role. A Puppet agent's old certificate is revoked.
      nodecert_fix_drift:
        type: raw
        description: >-
          Whether a repair reissues the certificate of a host with the finding C(identity_drift). Default: C(false).
      nodecert_previous_name:
        type: raw
        description: >-
          The certname that this host had before. Its trusted facts carry over, and it is retired once the new name
          works. With C(none), the old name is left alone.
      nodecert_decommission:
        type: raw
        description: >-
          For the C(decommission) playbook: the certnames to revoke and delete. Patterns are refused.
      nodecert_max_reenrol:
        type: raw
        description: >-
          The most hosts that one run may re-enrol, retire or set the clock of. If more are at fault, the run holds them
          all, since they probably share a cause. Renewals beyond it wait for the next run. Default: C(10).
      nodecert_batch:
        type: raw
        description: >-
          Hosts repaired at once. A repair that fails after its first step stops the later batches. Default: C(10).
      nodecert_lock_timeout:
        type: raw
        description: >-
          Seconds to wait for a running agent. Default: C(60).
      nodecert_approved_plan:
        type: raw
        description: >-
          The plan that a diagnosis passed on with C(set_stats). A host whose state differs from it is held.
      nodecert_require_plan:
        type: raw
        description: >-
          Whether to hold every host when there is no approved plan. Default: C(false).
      nodecert_report_dir:
        type: str
        description: >-
          The folder for the report's files, from the working directory. Default: C(nodecert-report).
      nodecert_report_host:
        type: str
        description: >-
          A POSIX host that gets a copy of each report, since an AWX job's files vanish.
      nodecert_report_host_dir:
        type: str
        description: >-
          The folder there, in which each run gets a dated one. Default: C(~/nodecert-reports).
      nodecert_merge_reports:
        type: raw
        description: >-
          For the C(merge_reports) playbook: reports, their folders or globs, on the controller.
      nodecert_fail_on:
        type: raw
        description: >-
          The statuses and codes of findings that fail a host, after the report is written. C(planned) fails a host that
          has a repair planned, and C(never) fails none. It may differ by host.
          Except with C(never), a run that judged no host fails too. Default: C(broken, unknown, unreachable).
      nodecert_warn_within:
        type: raw
        description: >-
          How many days before its end a certificate, CA or CRL gets a warning. Without it, the warning comes in the last
          tenth of its life, and at most 180 days before its end.
      nodecert_ignore:
        type: raw
        description: >-
          Findings that you accept, each as a code or as a mapping with C(code), C(until) and C(reason). They stay in the
          report, and do not count towards the host's status until the day after C(until).
