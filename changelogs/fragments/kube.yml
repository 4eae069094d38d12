---
bugfixes:
  - >-
    kubelet - a certificate folder behind a dead link is ``config_invalid``, and the node is no longer enrolled anew.
  - >-
    kubelet - where the Lease cannot be read, an error in the log counts as ``agent_refuses`` only while the kubelet repeats it.
