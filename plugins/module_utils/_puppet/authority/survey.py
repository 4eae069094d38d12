# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The evidence about a CA host, a compiler or a PuppetDB host. It is read from files, so the server may be down."""

from __future__ import annotations

import os
import time
from typing import Mapping, cast

from ..._node import journal
from ..._node.files import FileProblem, list_folder
from ..ruby_script import ScriptError, run_script
from ..settings import read_config
from . import services
from .renewal_types import AuthorityEvidence

# The quarantine keeps a renewal under this name, apart from the repairs of the host's own agent.
JOURNAL_NAME = "the authority"
_DAY = 86400


def survey(puppet_config: str | None, puppet_settings: Mapping[str, object], script: str) -> AuthorityEvidence | None:
    """None for a host that is no authority."""
    config = read_config(puppet_config, puppet_settings)
    settings = config.evidence.get("settings")
    confdir = settings["confdir"] if settings else os.path.dirname(config.evidence["path"] or "")
    try:
        is_compiler = services.is_compiler(confdir)
        puppetdb = services.puppetdb(confdir)
        if not settings:
            # The diagnosis of the agent says what is wrong with puppet.conf.
            has_server = bool(services.server(confdir)["ports"])
            return {"problem": f"{config.evidence['path']} is unusable"} if has_server or puppetdb else None
        may_be_ca = not is_compiler and _has_entries(settings["cadir"])
        configured = [puppetdb] if puppetdb else []
        if is_compiler or may_be_ca:
            configured.append(services.server(confdir))
        if not configured:
            return None
        order = {"command": "survey", "launch": config.launch, "services": configured, "may_be_ca": may_be_ca}
        found = cast(AuthorityEvidence, run_script(config.evidence["ruby"], script, order, seconds=120))
    except (FileProblem, ScriptError) as problem:
        return {"problem": str(problem).rstrip(".")}
    if not found["services"]:
        return None
    for service in found["services"]:
        service["has_unit"] = bool(services.unit_of(service["name"]))
    root = journal.root_beside(settings["ssldir"])
    return {
        **found,
        "problem": None,
        "now": time.time(),
        "ruby": str(config.evidence["ruby"]),
        "root": root,
        "quarantine": journal.examine(root, JOURNAL_NAME),
        "recent_goals": _recent_goals(root),
    }


def _has_entries(cadir: str) -> bool:
    """A folder that this login may not list counts, so that the operator hears of it."""
    return bool(list_folder(cadir)) or (os.path.isdir(cadir) and not os.access(cadir, os.R_OK))


def _recent_goals(root: str) -> list[dict[str, object]]:
    paths = [os.path.join(root, folder) for folder in journal.folders(root)]
    goals = {os.path.join(path, journal.MANIFEST): journal.goal_of(path) for path in paths}
    return [goal for manifest, goal in goals.items() if goal and time.time() - os.path.getmtime(manifest) < _DAY]
