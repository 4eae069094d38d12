---
bugfixes:
  - A Puppet node whose server denies it catalogs, and nothing else, is ``broken`` at once. A diagnosis now also sends a request for a
    catalog that cannot be compiled, for which Puppet Server logs one error line that names ``nodecert-access-check``.
  - A Puppet node whose server denies it only its node record is ``healthy``, since its agent works.
  - A folder in the place of a Puppet agent's SSL file makes the node ``broken``, and no longer ``unknown``. A ``crl.pem`` that the
    agent does not use is not judged.
  - A wrong mode on a Puppet agent's folder that is mounted read-only by itself is found before a run has failed.
