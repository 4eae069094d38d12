---
major_changes:
  - >-
    The playbook ``renew_authority`` renews the certificates of a kubeadm control plane node by node, restarts and proves its
    components, and brings back a cluster whose certificates have all ended.
minor_changes:
  - >-
    The diagnosis of a kubeadm control plane finds components that still run with their old certificates (``serves_old_cert``),
    and certificates or keys that are missing or damaged.
  - >-
    The advice for a control plane whose certificates end, or whose kubelet is locked out, is ``renew_authority`` instead of
    commands to run on the node.
