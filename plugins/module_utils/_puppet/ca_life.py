# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""When the servers last heard from a name. Only a delegate on the CA host can tell."""

from __future__ import annotations

import json
import os
import time
from contextlib import suppress
from typing import Iterable, Literal, NamedTuple
from urllib.parse import quote

from .._node.connection_problem import ConnectionProblem
from .._node.files import CRL_LIMIT
from .._node.https import Session
from .ca_access import CaError, address_of
from .ca_admin import CaAdmin
from .ca_host import seconds_of

_NODES = "/pdb/query/v4/nodes?query=" + quote('["extract",["certname","facts_timestamp"]]')


class Heard(NamedTuple):
    # By name, the seconds since its last facts arrived. A name that was never heard from is left out.
    seconds_ago: dict[str, int]
    # A PuppetDB that knows of no node counts as unused.
    puppetdb: Literal["answered", "silent", "unused"]


def last_heard(ca: CaAdmin, names: Iterable[str]) -> Heard:
    host = ca.access.host
    if not host:
        return Heard({}, "unused")
    caches = [folder for folder in host.fact_caches() if os.path.isdir(folder)]
    # Behind compilers, a node's facts never reach the CA host's own cache.
    urls = host.puppetdb_urls()
    answer = _facts_at_puppetdb(ca, urls)
    at_puppetdb = answer or {}
    heard = {}
    for name in names:
        times: list[float] = [at_puppetdb[name]] if name in at_puppetdb else []
        for path in (os.path.join(folder, name + suffix) for folder in caches for suffix in (".json", ".yaml")):
            with suppress(OSError):
                times.append(os.stat(path).st_mtime)
        if times:
            heard[name] = round(time.time() - max(times))
    if urls and answer is None:
        return Heard(heard, "silent")
    return Heard(heard, "answered" if answer else "unused")


def _facts_at_puppetdb(ca: CaAdmin, urls: Iterable[str]) -> dict[str, int] | None:
    """The first PuppetDB that answers counts. The server's own certificate may ask it."""
    for url in urls:
        with suppress(CaError, ConnectionProblem, ValueError, TypeError, KeyError):
            session = Session(*address_of(url), ca.access.context, timeout=ca.access.session.timeout)
            reply = session.request("GET", _NODES, {"Accept": "application/json"}, limit=CRL_LIMIT)
            nodes = json.loads(reply.body)
            return {node["certname"]: seconds_of(node["facts_timestamp"]) for node in nodes if node["facts_timestamp"]}
    return None
