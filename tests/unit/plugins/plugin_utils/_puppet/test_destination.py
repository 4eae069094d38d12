# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Which addresses a move takes, and what it makes of the settings that it finds."""

from __future__ import annotations

from types import SimpleNamespace

import pytest
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._puppet.destination import Destination, route_of


def destination(entries=(), *, server="new", ca=None, release=(8, 10), same_ca=False, old_daemon=None, **fields):
    node = SimpleNamespace(
        from_old_ca=None if same_ca else [],
        release=release,
        served_digest="d1",
        digests={"puppet.conf": "c0"},
        old_daemon=old_daemon,
    )
    return Destination(
        route_of(server),
        route_of(ca or server),
        node,
        findings=[],
        path="puppet.conf",
        followers={},
        entries=[dict(zip(("section", "name", "value"), entry.split(" "), strict=True)) for entry in entries],
        **{"flags": {}, "managed_by": [], "has_daemon": True, "filetimeout": 15, **fields},
    )


@pytest.mark.parametrize(
    ("text", "host", "port"),
    [("Puppet8.Example.com", "puppet8.example.com", 8140), ("new:443", "new", 443), ("192.0.2.1:1", "192.0.2.1", 1)],
)
def test_an_address_is_a_host_and_perhaps_a_port(text, host, port):
    assert route_of(text) == {"host": host, "port": port}


@pytest.mark.parametrize(
    "text",
    [
        *(
            "https://new:8140",
            "new/",
            "new:",
            ":8140",
            "new:0",
            "new:65536",
            "new:\uff18\uff10",
            "new:81:40",
            "[::1]:8140",
        ),
        *("a b", "a,b", "new\n", "new\nssldir = /", "$server", "new{owner=x}", "-new", "a..b", "me@new", "bücher"),
        *("8140", "192.0.2", "192.0.2.256", "a" * 64),
    ],
)
def test_nothing_else_reaches_puppet_conf(text):
    assert route_of(text) is None


@pytest.mark.parametrize(
    ("entries", "options", "edits"),
    [
        ([], {}, ["main server new"]),
        (["agent server old"], {}, ["agent server new"]),
        (["server server old"], {}, ["server server new", "main server new"]),
        (["main server old", "agent masterport 8150"], {}, ["main server new", "agent masterport 8140"]),
        (["main server new"], {"server": "new:1"}, ["main serverport 1"]),
        (["main server new", "main serverport 1"], {"server": "new:1", "release": (5, 5)}, ["main masterport 1"]),
        (["main server new", "main use_srv_records true"], {}, ["main use_srv_records false"]),
        (["main server new", "main ca_server $server", "main report_port $serverport", "main server_list "], {}, []),
        (["main server new", "main ca_server $server"], {"ca": "ca:1"}, ["main ca_server ca", "main ca_port 1"]),
        (["main server new", "main ca_fingerprint aa"], {}, ["main ca_fingerprint d1"]),
        (["main server new", "main ca_fingerprint aa"], {"same_ca": True}, []),
        # Without a port, an entry of server_list has serverport.
        (["main server new", "main server_list new"], {"server": "new:1"}, ["main serverport 1"]),
    ],
)
def test_the_edits_are_the_fewest_and_a_second_move_has_none(entries, options, edits):
    assert [" ".join(edit.values()) for edit in destination(entries, **options).edits] == edits
    edited = {entry.rpartition(" ")[0]: entry for entry in (*entries, *edits)}
    assert not destination(edited.values(), **options).edits


def test_only_a_flag_that_leads_elsewhere_is_wrong():
    flags = {"server": "NEW", "ca_server": "old", "use_srv_records": "true", "masterport": "8140"}
    assert destination(flags=flags).wrong_flags == {"ca_server": "old", "use_srv_records": "true"}


@pytest.mark.parametrize(
    ("options", "reread"),
    [
        ({}, 32),
        ({"same_ca": True}, 0),
        ({"filetimeout": 0, "same_ca": True}, "restart"),
        ({"filetimeout": 300}, "restart"),
        ({"old_daemon": {"pid": 1}}, "restart"),
    ],
)
def test_a_daemon_is_restarted_only_if_it_would_not_soon_notice(options, reread):
    assert destination(**options).reread == reread
