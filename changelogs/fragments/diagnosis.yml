---
minor_changes:
  - >-
    ``config_invalid`` names Puppet settings that parse and cannot work, such as a URL in ``server``, a missing
    ``prerun_command``, or OpenVox 9 without ``server``. ``ca_unreachable`` says which setting named the server.
  - >-
    The new finding ``server_fails`` blames a failing classifier, server or load balancer. Such hosts had ``agent_refuses``, so
    change that code where ``nodecert_ignore`` or an alert names it.
  - A serial in a message has the prefix ``0x``. The report's ``serial`` fields keep their format.
bugfixes:
  - >-
    A Puppet node is no longer ``healthy`` when its ssldir or vardir is read-only or full (``agent_cannot_write``), its server has
    changed to a key that the agent refuses, its CA bundle or CRL is not UTF-8, or its missing CRL cannot be fetched.
  - A repair finishes when the server's classifier fails for a host whose facts it has not seen, as Foreman's does.
  - >-
    A repair restarts a running daemon of Puppet 6.5 to 6.27 or 7.0 to 7.16, which kept its old certificate. A diagnosis reports
    such a daemon as ``serves_old_cert``.
  - The proof works on Puppet 6.13 and 6.14, and agents of 6.0 to 6.12 are judged with all their CRLs.
  - A ``server`` in mixed case, and a server or CA certificate that is not valid yet or too weak, are named as the cause.
  - A server's error text, or its weak Diffie-Hellman key, is no longer taken for a weak certificate.
  - >-
    A working node is no longer faulted for a certificate from a second CA that its server trusts, or for an encrypted key on a
    host without the ``openssl`` command.
  - A diagnosis no longer makes the missing parent of a ``vardir``, ``logdir`` or ``codedir``.
  - >-
    The agent's Ruby starts without the login's locale, under ``/opt/puppetlabs`` without its ``RUBYOPT`` and ``GEM_HOME``, and on
    Windows with the OpenSSL variables that FIPS needs.
  - The check for a second machine under a node's name also knows the uptime on macOS and FreeBSD.
