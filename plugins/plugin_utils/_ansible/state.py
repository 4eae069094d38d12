# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a play has learnt and done, shared between its tasks.

It lies in the run's private temporary folder. In host variables, every fork would pay for the whole fleet's evidence,
and a node's text would come within reach of the templating engine. A run that is killed leaves the folder behind, so
it is encrypted with a key that only the run's processes have.
"""

from __future__ import annotations

import hashlib
import json
import multiprocessing
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

from ansible import constants

from .._fleet.fleet import EarlierBatches
from .._fleet.host import Probe
from .._fleet.progress import Progress

# Action reports a missing library, before it makes a State.
with suppress(ImportError):
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

_NONCE_BYTES = 12


class EncryptedStore:
    """JSON values by key."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # Python makes this secret when ansible-playbook starts, and each fork inherits it.
        self._cipher = AESGCM(hashlib.sha256(multiprocessing.current_process().authkey).digest())

    def put(self, key: str, value: object) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        partial = self.folder / f"{os.getpid()}.partial"
        nonce = os.urandom(_NONCE_BYTES)
        partial.write_bytes(nonce + self._cipher.encrypt(nonce, json.dumps([key, value]).encode(), None))
        partial.replace(self._path(key))

    def get(self, key: str) -> Any:
        return self._read(self._path(key))[1] if key in self else None

    def drop(self, key: str) -> None:
        self._path(key).unlink(missing_ok=True)

    def items(self) -> Iterator[tuple[str, Any]]:
        """One at a time, so that the fleet's evidence is never in memory at once."""
        for path in sorted(self.folder.glob("*.value")):
            yield self._read(path)

    def __contains__(self, key: object) -> bool:
        return self._path(str(key)).exists()

    def _read(self, path: Path) -> tuple[str, Any]:
        content = path.read_bytes()
        key, value = json.loads(self._cipher.decrypt(content[:_NONCE_BYTES], content[_NONCE_BYTES:], None))
        return key, value

    def _path(self, key: str) -> Path:
        return self.folder / f"{hashlib.sha256(key.encode('utf-8', 'surrogatepass')).hexdigest()[:32]}.value"


class State:
    """`scope` names the play. Nothing reaches another one."""

    def __init__(self, scope: str) -> None:
        run = Path(constants.DEFAULT_LOCAL_TMP, "nodecert")
        self._play, self._use = run / scope, run / scope / "use"
        # Of the whole run: the variables that have been warned of, and why each host is about to be failed.
        self.warned_variables = EncryptedStore(run / "warned")
        self.failures = EncryptedStore(run / "failures")

        # Of the play, across its batches: probes and bad variables that no use has taken up yet.
        self.arrivals = EncryptedStore(self._play / "arrivals")
        # Each host's report entry, and the findings about the fleet.
        self.entries = EncryptedStore(self._play / "entries")
        self.fleet_findings = EncryptedStore(self._play / "fleet")
        # The fields of EarlierBatches, the first failure, and what an authority need not be asked again.
        self.capped = EncryptedStore(self._play / "capped")
        self.working = EncryptedStore(self._play / "working")
        self.notes = EncryptedStore(self._play / "notes")
        # The batch of each host whose steps were handed to a module that has not answered.
        self.unanswered = EncryptedStore(self._play / "unanswered")

        # Of one use of a role, in one batch.
        self.probes = EncryptedStore(self._use / "probes")
        self.questions = EncryptedStore(self._use / "questions")
        self.answers = EncryptedStore(self._use / "answers")
        self.progress = EncryptedStore(self._use / "progress")

    def begin_use(self) -> None:
        """Forget the last use, and take up the probes that have arrived since."""
        shutil.rmtree(self._use, ignore_errors=True)
        self._use.mkdir(mode=0o700, parents=True)
        if self.arrivals.folder.exists():
            self.arrivals.folder.rename(self.probes.folder)

    def end_play(self) -> None:
        shutil.rmtree(self._play, ignore_errors=True)

    def earlier_batches(self) -> EarlierBatches:
        return EarlierBatches(dict(self.capped.items()).keys(), dict(self.working.items()))

    def probe_of(self, host: str) -> Probe:
        return Probe(**self.probes.get(host))

    def all_probes(self) -> Iterator[Probe]:
        return (Probe(**raw) for dummy, raw in self.probes.items())

    def all_progress(self) -> dict[str, Progress]:
        return {host: Progress.load(raw) for host, raw in self.progress.items()}


def put_probe(store: EncryptedStore, probe: Probe) -> None:
    store.put(probe.host, {each.name: getattr(probe, each.name) for each in fields(probe)})
