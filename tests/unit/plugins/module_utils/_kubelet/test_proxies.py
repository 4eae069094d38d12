# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Which proxy a kubelet takes."""

from __future__ import annotations

from urllib.parse import urlsplit

import pytest
from ansible_collections.nodecert.enrolment.plugins.module_utils._kubelet.kubeconfig import proxy_for


@pytest.mark.parametrize(
    ("server", "exceptions", "is_proxied"),
    [
        ("10.0.0.1:6443", "", True),
        ("127.0.0.2", "", False),
        ("localhost", "", False),
        ("[::1]", "", False),
        ("10.0.0.1", "*", False),
        ("10.0.0.1", "a.test, 10.0.0.0/8", False),
        ("10.0.0.1:6443", "10.0.0.1:6443", False),
        ("10.0.0.1:6443", "10.0.0.1:443", True),
        ("[fd00::1]", "fd00:0::1", False),
        ("api.example.test", "Example.test", False),
        ("example.test", ".example.test", True),
        ("api.example.test", "*.example.test", False),
        ("badexample.test", "example.test", True),
    ],
)
def test_exceptions_are_read_as_go_reads_them(server, exceptions, is_proxied):
    proxy = proxy_for(urlsplit(f"https://{server}"), {"https_proxy": "proxy:3128", "NO_PROXY": exceptions})
    assert (proxy and proxy.netloc) == ("proxy:3128" if is_proxied else None)
