---
bugfixes:
  - >-
    decommission - a name that is retired while its repair is unfinished stays out under AWX too. The playbook calls that
    repair off on the host, and a later repair also looks for the retirement in the record of changes.
