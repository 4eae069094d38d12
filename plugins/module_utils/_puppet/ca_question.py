# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""On the delegate: read all that a plan needs to know from a Puppet CA."""

from __future__ import annotations

from typing import Any, Mapping

from . import ca_records
from .ca_access import open_access, trusted_certificates
from .ca_admin import CaAdmin


def answer(params: Mapping[str, Any]) -> dict[str, Any]:
    """Beside the access to the CA, `params` has the `question`."""
    question = params["question"]
    previous = trusted_certificates(question["previous_bundle"]) if question["previous_bundle"] else []
    ca = CaAdmin(open_access(params))
    result = ca_records.read_records(ca, question["names"], question["serials"], check_access=True)
    ca_records.add_history(ca, result["records"], question["tickets"])
    if question["listing"]:
        result.update(ca_records.read_listing(ca))
    return {**result, "previous_bundle": previous, "own_names": ca.own_names, "server_names": ca.server_names}
