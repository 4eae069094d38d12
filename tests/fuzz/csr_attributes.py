# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""csr_attributes.yaml: always an answer, with text values under dotted OIDs."""

from __future__ import annotations

import json
import re

from ansible_collections.nodecert.enrolment.plugins.module_utils._puppet.extensions import read_extension_requests

from .memory_file import holding


def samples() -> list[bytes]:
    return [
        b"custom_attributes:\n  1.2.840.113549.1.9.7: secret\nextension_requests:\n  pp_role: web\n  pp_zone: 7\n",
        b'{"extension_requests": {"1.3.6.1.4.1.34380.1.2.1": true, "pp_uuid": "\\u00e9", "pp_zone": 1.5}}',
    ]


def check(data: bytes) -> None:
    with holding(data) as path:
        answer = read_extension_requests(path)
    json.dumps(answer, ensure_ascii=False).encode()
    assert (answer["state"] == "ok") == (answer["problem"] is None)
    for oid, value in answer["extensions"].items():
        assert re.fullmatch(r"[0-9.]+", oid)
        assert value.__class__ is str
