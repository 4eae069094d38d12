---
minor_changes:
  - >-
    A run compares its report with the earlier one, or under AWX with the latest copy on the report host. Each finding has
    ``since``, the summary begins with what is new and what has cleared, and ``nodecert_fail_on`` takes ``new``.
  - The finding ``identity_changed`` tells of a certificate that changed since the last report, and not by a repair on record.
  - >-
    ``changes.jsonl`` records each change to an authority or a clock, with who made it and ``nodecert_reason``. The host
    that is changed logs a line too. A step in the report has its ``time``.
  - >-
    ``unlisted.csv`` judges the names that a Puppet CA has and the inventory does not. ``dead-names.yml`` hands the dead
    ones to ``decommission``.
  - The finding ``cert_revoked`` gives the date on the CRL.
  - On ansible-core 2.15, a playbook stops at its first task and says what it needs.
  - The AWX import names the API prefix that Automation Platform 2.5 needs. The surveys ask for a reason.
breaking_changes:
  - >-
    The controller needs the Python package ``fastjsonschema``, in place of ``jsonschema``. Run
    ``pip install -r requirements.txt`` again, and rebuild your execution environment.
  - >-
    A run on some hosts keeps the inventory's other hosts in the report's files, also in ``needs-repair.txt``. To have only
    the run's own hosts, give it a ``nodecert_report_dir`` of its own, or pass over the entries that have ``kept``.
  - >-
    Nothing is changed at an authority or on a clock unless ``changes.jsonl`` can be written, in ``nodecert_report_dir`` and on
    ``nodecert_report_host``. That also holds for the role ``reenrol`` and the modules ``puppet_ca_certificate`` and
    ``kubelet_csr_approval``. If your play runs in a folder that it cannot write to, set ``nodecert_report_dir``.
  - Run ``awx/import.yml`` again, so that the slices of a sliced diagnosis are not taken for each other's earlier report.
bugfixes:
  - A run on one host, or of ``check_connection``, no longer wipes the fleet's metrics.
  - In a merge, an old ``healthy`` no longer wins over a newer ``unreachable``.
  - The finding ``foreign_certificates`` no longer lists expired certificates as valid.
  - The AWX import attaches its notification to the job templates.
