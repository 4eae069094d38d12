minor_changes:
  - >-
    diagnose - a Windows node is told of a dead link or junction, of a folder in the place of one of the agent's files,
    and of a ``prerun_command`` or ``postrun_command`` that cannot be found, as a POSIX node is.
