# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Have the agent's Ruby make a key and a request for exactly the identity that was vouched for."""

from __future__ import annotations

import json
import subprocess
from typing import Any, Mapping

from .._node import programs
from .._node.folders import RepairError
from .csr_attributes import SHORT_NAMES
from .request_script import REQUEST_SCRIPT

_REQUEST_BEGINS = b"-----BEGIN CERTIFICATE REQUEST-----"
_FROM_SETTINGS = ("key_type", "keylength", "named_curve", "csr_attributes", "passfile")


def make_key_and_request(
    config: Mapping[str, Any], identity: Mapping[str, Any], *, bare_facts: bool, public: bool
) -> tuple[bytes, bytes]:
    """A `public` request gets no custom attribute, whatever csr_attributes.yaml holds by now."""
    ruby = config["ruby"] or programs.find("ruby")
    if not ruby:
        raise RepairError("The agent's Ruby was not found, so no key can be made. Is Puppet installed?")
    settings = config["settings"]
    order = {name: settings[name] for name in _FROM_SETTINGS}
    order.update(identity, name=settings["certname"], short_names=SHORT_NAMES, bare_facts=bare_facts)
    if public:
        order["csr_attributes"] = None
    try:
        ended = subprocess.run(
            [ruby, "-e", REQUEST_SCRIPT],
            input=json.dumps(order, ensure_ascii=False).encode(),
            capture_output=True,
            cwd="/",
            timeout=300,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise RepairError(f"{ruby} did not make a key ({type(error).__name__}).") from None
    key, marker, request = ended.stdout.partition(_REQUEST_BEGINS)
    if ended.returncode or not marker:
        raise RepairError(f"{ruby} could not make a key and request: {ended.stderr.decode('utf-8', 'replace')[:300]}")
    return key, marker + request
