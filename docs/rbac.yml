---
# The least that nodecert.enrolment needs in a cluster. See kubernetes.md.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: ServiceAccount
    metadata: {name: nodecert, namespace: kube-system}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: nodecert}
    rules:
      # To judge. Without watch, a repair lists the requests again while it waits for a kubelet.
      - apiGroups: [certificates.k8s.io]
        resources: [certificatesigningrequests]
        verbs: [list, watch]
      # To approve.
      - apiGroups: [certificates.k8s.io]
        resources: [certificatesigningrequests/approval]
        verbs: [update]
      - apiGroups: [certificates.k8s.io]
        resources: [signers]
        resourceNames: [kubernetes.io/kubelet-serving, kubernetes.io/kube-apiserver-client-kubelet]
        verbs: [approve]
      # To re-enrol.
      - apiGroups: [certificates.k8s.io]
        resources: [certificatesigningrequests]
        verbs: [create]
      # Where Machines vouch for addresses.
      - apiGroups: [machine.openshift.io, cluster.x-k8s.io]
        resources: [machines]
        verbs: [list]
      # Where the CA in your kubeconfig is not the one that signs kubelets, as on OpenShift. Both hold only CA certificates.
      - apiGroups: [""]
        resources: [configmaps]
        resourceNames: [kube-root-ca.crt, extension-apiserver-authentication]
        verbs: [get]
      # For nodecert_new_nodes, and for prefixes in nodecert_addresses.
      - apiGroups: [""]
        resources: [nodes]
        verbs: [list]
      # So that no prefix gives a node the address at which pods reach the API server.
      - apiGroups: [""]
        resources: [services]
        resourceNames: [kubernetes]
        verbs: [get]
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: nodecert}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: nodecert}
    subjects:
      - {kind: ServiceAccount, name: nodecert, namespace: kube-system}
  # Denied requests are noted here, since the cluster deletes them after an hour. Without it, files on the delegate hold them.
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: nodecert-denials, namespace: kube-system}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata: {name: nodecert, namespace: kube-system}
    rules:
      - apiGroups: [""]
        resources: [configmaps]
        resourceNames: [nodecert-denials]
        verbs: [get, update]
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: nodecert, namespace: kube-system}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nodecert}
    subjects:
      - {kind: ServiceAccount, name: nodecert, namespace: kube-system}
