# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What one playbook run has learnt and done, shared between its tasks.

It lies in the run's private temporary folder, which Ansible removes. In host variables, every fork would pay for the
whole fleet's evidence, and a node's text would come within reach of the templating engine.
"""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any

from ansible import constants

from .._fleet.host import Probe
from .._fleet.progress import Progress


class Shelf:
    """JSON values by key."""

    def __init__(self, name: str) -> None:
        self._folder = Path(constants.DEFAULT_LOCAL_TMP, "nodecert", name)

    def put(self, key: str, value: Any) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        partial = self._folder / f"{os.getpid()}.partial"
        partial.write_text(json.dumps([key, value]))
        partial.replace(self._path(key))

    def get(self, key: str) -> Any:
        try:
            return json.loads(self._path(key).read_text())[1]
        except FileNotFoundError:
            return None

    def drop(self, key: str) -> None:
        self._path(key).unlink(missing_ok=True)

    def items(self) -> Iterator[tuple[str, Any]]:
        """One at a time, so that the fleet's evidence is never in memory at once."""
        for path in sorted(self._folder.glob("*.json")):
            key, value = json.loads(path.read_text())
            yield key, value

    def __contains__(self, key: object) -> bool:
        return self._path(str(key)).exists()

    def _path(self, key: str) -> Path:
        return self._folder / f"{hashlib.sha256(key.encode('utf-8', 'surrogatepass')).hexdigest()[:32]}.json"


class Ledger:
    def __init__(self) -> None:
        self.examinations = Shelf("examinations")
        self.questions = Shelf("questions")
        self.answers = Shelf("answers")
        self.progress = Shelf("progress")
        # Each host's report entry, as last judged.
        self.entries = Shelf("entries")
        # Report entries and lists of fleet findings from the playbooks that examine no node.
        self.other_hosts = Shelf("other_hosts")
        self.other_fleet = Shelf("other_fleet")
        # The names of the variables that have been warned of.
        self.doubted = Shelf("doubted")
        self.notes = Shelf("notes")

    def record(self, examination: Probe) -> None:
        self.examinations.put(
            examination.host, {each.name: getattr(examination, each.name) for each in fields(examination)}
        )

    def examination_of(self, host: str) -> Probe:
        return Probe(**self.examinations.get(host))

    def all_examinations(self) -> Iterator[Probe]:
        return (Probe(**raw) for dummy, raw in self.examinations.items())

    def progress_of(self, host: str) -> Progress:
        return Progress.load(self.progress.get(host))

    def all_progress(self) -> dict[str, Progress]:
        return {host: Progress.load(raw) for host, raw in self.progress.items()}
