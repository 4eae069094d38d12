# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Where the new content of each of the agent's files waits, what goes with the old one, and how much room it takes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from ...module_utils._node.journal import NEW_KEY
from ...module_utils._puppet.step_types import AgentFile

_STAGED = {
    "hostprivkey": NEW_KEY,
    "hostcert": "new-certificate.pem",
    "localcacert": "new-bundle.pem",
    "hostcrl": "new-crl.pem",
    "config": "new-puppet.conf",
}
# The public key and the request that the agent may have saved go with the old key and certificate.
_OUTDATES = {"hostprivkey": "hostpubkey", "hostcert": "hostcsr"}
_KEY_BYTES = 4096
# What the CA adds to a request to make a certificate, or to its CRL while a repair runs, with room to spare.
_GROWTH_BYTES = 4096


def agent_files(names: Iterable[str], settings: Mapping[str, object], bundle: str) -> list[AgentFile]:
    """Describe the files of these settings, such as hostcert."""
    sizes = {"hostprivkey": _KEY_BYTES, "localcacert": len(bundle)}
    return [
        AgentFile(
            setting=name,
            path=str(settings[name]),
            staged=_STAGED[name],
            outdates=str(settings[_OUTDATES[name]]) if name in _OUTDATES else None,
            is_private=name == "hostprivkey",
            size=sizes.get(name),
            growth=0 if name in sizes else _GROWTH_BYTES,
        )
        for name in names
    ]
