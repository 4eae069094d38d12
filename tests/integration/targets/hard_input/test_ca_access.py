# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Access to a CA that is only partly given."""

from __future__ import annotations

from types import SimpleNamespace

import pytest
from ansible_collections.nodecert.enrolment.plugins.module_utils._puppet import ca_access
from lab.puppet.stand_in import StandInCa


@pytest.mark.parametrize(
    ("given", "has_credential"),
    [((), True), (("ca_url",), True), (("ca_bundle",), True), (("ca_url", "ca_bundle"), False)],
)
def test_ca_hosts_own_credential_goes_only_to_its_own_url_or_its_own_ca(tmp_path, monkeypatch, given, has_credential):
    with StandInCa(tmp_path) as ca:
        own = {name.removeprefix("nodecert_puppet_"): str(value) for name, value in ca.variables.items()}
    monkeypatch.setattr(ca_access.CaHost, "find", lambda config: SimpleNamespace(access=own))
    params = {name: own[name] if name in given else None for name in own}
    access = ca_access.open_access({**params, "timeout": 1})
    assert (access.admin_name is not None) == has_credential
