# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Sign a CA's CRL file anew while the server may be revoking."""

from __future__ import annotations

import os
import time

from ..._node import x509
from ..._node.files import CRL_LIMIT, read_file
from ..._node.folders import RepairError
from ..._node.quarantine import Quarantine, read_private
from . import live_files
from .issuing import run_ruby
from .renewal_types import RenewalArguments

# These are in no manifest, so that quarantine_restore never undoes a later revocation.
_OLD, _NEW = "old-", "new-"


def renew(arguments: RenewalArguments, store: Quarantine) -> None:
    path = arguments["path"]
    name = os.path.basename(path)
    to_sign, target = store.path_of("to-sign.pem"), store.path_of("signed.pem")
    displaced: list[str] = []
    for attempt in range(live_files.ATTEMPTS):
        source = read_file(path, CRL_LIMIT)
        store.keep("to-sign.pem", source)
        run_ruby(arguments, "renew_crls", displaced=displaced, source=to_sign, target=target)
        signed = store.kept("signed.pem")
        if not attempt:
            store.keep(_OLD + name, source)
            store.keep(_NEW + name, signed)
        found = live_files.exchange(path, signed)
        if found != source:
            store.keep(f"displaced-{attempt}-{name}", found)
            displaced.append(store.path_of(f"displaced-{attempt}-{name}"))
            continue
        # A revocation that began before the exchange renews the first CRL itself, and writes the old others back.
        time.sleep(live_files.SETTLE_SECONDS)
        if _ends_of(read_file(path, CRL_LIMIT))[1:] == _ends_of(signed)[1:]:
            return
    raise RepairError(f"The CA kept changing {path} while it was signed anew. Run again.")


def put_back(path: str, folder: str) -> None:
    """A file that has changed since the renewal in `folder` stays, since it may list a further revocation."""
    old, new = (os.path.join(folder, prefix + os.path.basename(path)) for prefix in (_OLD, _NEW))
    if os.path.exists(new) and read_file(path, CRL_LIMIT) == read_private(new):
        found = live_files.exchange(path, read_private(old))
        if found != read_private(new):
            live_files.exchange(path, found)


def _ends_of(crls: bytes) -> list[int | None]:
    return [summary["next_update"] for summary in x509.crl_summaries(crls, ())]
