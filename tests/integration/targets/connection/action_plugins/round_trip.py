# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Put a file and fetch it back through the connection alone, and say which shell the connection has."""

from __future__ import annotations

import tempfile
from pathlib import Path

from ansible.plugins.action import ActionBase


class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder).chmod(0o777)
            sent, remote, fetched = (Path(folder, name) for name in ("sent", "remote", "fetched"))
            sent.write_text("there and back")
            self._connection.put_file(str(sent), str(remote))
            self._connection.fetch_file(str(remote), str(fetched))
            return {"fetched": fetched.read_text(), "shell": self._connection._shell.SHELL_FAMILY}
