---
breaking_changes:
  - >-
    kubelet - a working kubelet whose program, configuration or unit has changed since it started is held as
    ``rehearsal_failed``, since a restart could take it down. Restart it yourself, and repair again.
  - >-
    A Puppet node whose key is a link into a volume that is gone is no longer re-enrolled. Mount the volume, or remove the link.
bugfixes:
  - >-
    A Puppet node is no longer ``healthy`` when, after a good run, one of its folders becomes a dead link, ``routes.yaml``
    breaks, or its ``prerun_command`` or ``sourceaddress`` goes.
  - A 404, a 429 or a web page from the Puppet server's address is ``server_fails``, and a failed ``prerun_command`` is named.
  - kubelet - a kubeconfig's server without a scheme, or ending in ``/api``, is named as the cause.
