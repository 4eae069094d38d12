# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""On the delegate: read a Puppet CA for a plan, or take a batch's steps there."""

from __future__ import annotations

from typing import Any, Mapping

from .._node.files import expand_paths
from .._puppet import ca_records
from .._puppet.ca_access import CaError, open_access, trusted_certificates
from .._puppet.ca_admin import CaAdmin
from .._puppet.ca_repair import carry_out


def main(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Beside the access to the CA, the arguments have either a `question`, or `orders` with each host's steps."""
    params = expand_paths({"ca_url": None, **arguments}, ("ca_bundle", "ca_cert", "ca_key"))
    if "orders" in params:
        return {"outcomes": list(carry_out(params["orders"], lambda: CaAdmin(open_access(params))))}
    try:
        return _answer(params)
    except CaError as error:
        return {"failed": True, "msg": str(error)}


def _answer(params: Mapping[str, Any]) -> dict[str, Any]:
    question = params["question"]
    previous = trusted_certificates(question["previous_bundle"]) if question["previous_bundle"] else []
    ca = CaAdmin(open_access(params))
    result = ca_records.read_records(ca, question["names"], question["serials"], check_access=True)
    ca_records.add_history(ca, result["records"], question["tickets"])
    if question["listing"]:
        result.update(ca_records.read_listing(ca))
    return {**result, "previous_bundle": previous, "own_names": ca.own_names, "server_names": ca.server_names}
