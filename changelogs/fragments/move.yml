---
minor_changes:
  - >-
    repair - ``nodecert_puppet_new_server`` moves Puppet agents to another server and CA, in waves and while they run.
    Their settings, key, certificate, bundle and CRL change together, once the new server has accepted them.
    A diagnosis with the variable shows who has moved.
bugfixes:
  - >-
    repair - with ``nodecert_puppet_settings``, a repair could install files that worked only under those settings,
    break an agent that does not get them, and report it as healthy. Such a repair is now held as
    ``settings_not_in_use``. If an agent that runs from cron is to get another CA, add ``nodecert_puppet_new_server``.
