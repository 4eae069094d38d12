# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The node's HTTPS client against servers that answer badly: each wait and each read ends."""

from __future__ import annotations

import tracemalloc
from contextlib import closing

import pytest
from ansible_collections.nodecert.enrolment.plugins.module_utils._node.files import MIB
from ansible_collections.nodecert.enrolment.plugins.module_utils._node.https import (
    ConnectionProblem,
    Session,
    tls_context,
)
from lab.bad_input import OK, answering, drip, flood, reply
from lab.puppet.listeners import Listener, stay_silent

CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"
# What the server sends, and the reason that the client must give.
BAD_ANSWERS = {
    "silence": (list, "timeout"),
    "dripping_head": (lambda: drip(OK), "timeout"),
    "dripping_body": (lambda: drip(OK + b"\r\n"), "timeout"),
    "announces_a_terabyte": (lambda: [OK + b"Content-Length: 1000000000000\r\n\r\n"], "too_large"),
    "endless_body": (lambda: flood(OK + b"\r\n"), "too_large"),
    "endless_chunks": (lambda: flood(CHUNKED, b"8000\r\n" + b"x" * 0x8000 + b"\r\n"), "too_large"),
    "chunk_of_negative_size": (lambda: flood(CHUNKED + b"-1\r\n"), "too_large"),
    "endless_trailers": (lambda: flood(CHUNKED + b"0\r\n", b"A: " + b"b" * 60000 + b"\r\n"), "too_large"),
    "endless_header": (lambda: flood(OK), "not_http"),
    "another_protocol": (lambda: [b"SSH-2.0-lab\r\n"], "not_http"),
}


def get(port, *, timeout=60, host="127.0.0.1", times=1, **options):
    with closing(Session(host, port, tls_context(), timeout=timeout, **options)) as session:
        return [session.request("GET", "/", {}) for dummy in range(times)][-1]


@pytest.mark.parametrize(("pieces", "reason"), BAD_ANSWERS.values(), ids=BAD_ANSWERS)
def test_bad_answer_is_named_within_bounded_memory(ca, pieces, reason):
    with Listener(answering(ca.tls_context(), pieces)) as server, pytest.raises(ConnectionProblem) as problem:
        tracemalloc.start()
        try:
            get(server.port, timeout=1 if reason == "timeout" else 60)
        finally:
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
    assert problem.value.reason == reason
    assert reason != "too_large" or "limit of 1 MiB" in str(problem.value)
    assert peak < 16 * MIB


@pytest.mark.parametrize(
    "body", [OK + b"Content-Length: 9\r\n\r\ncut", CHUNKED + b"9\r\ncut"], ids=["plain", "chunked"]
)
def test_reply_that_is_cut_short_is_not_taken_for_whole(ca, body):
    conversation = answering(ca.tls_context(), lambda: [body], once=True)
    with Listener(conversation) as server, pytest.raises(ConnectionProblem, match="closed"):
        get(server.port)


def drip_a_handshake(client):
    for piece in drip(b"\x16\x03\x03\x3f\xff"):
        client.sendall(piece)


@pytest.mark.parametrize("conversation", [stay_silent, drip_a_handshake])
def test_handshake_that_never_ends_times_out(conversation):
    with Listener(conversation) as server, pytest.raises(ConnectionProblem) as problem:
        get(server.port, timeout=1)
    assert (problem.value.stage, problem.value.reason) == ("tls_hello", "timeout")


def test_silent_proxy_times_out():
    with Listener(stay_silent) as proxy, pytest.raises(ConnectionProblem) as problem:
        get(1, timeout=1, proxy=("127.0.0.1", proxy.port, None, None))
    assert (problem.value.stage, problem.value.reason) == ("proxy", "timeout")


def test_closed_idle_connection_is_opened_again(ca):
    with Listener(answering(ca.tls_context(), lambda: [reply(200, b"fine")], once=True)) as server:
        assert get(server.port, times=3).body == b"fine"


def test_redirect_is_not_followed(ca):
    moved = reply(302, header=f"Location: {ca.url}/status/v1/simple")
    with Listener(answering(ca.tls_context(), lambda: [moved])) as server:
        assert get(server.port).status == 302
    assert ca.calls == []


@pytest.mark.parametrize(
    "date", ["", "soon", "Mon, 99 Jan 99999999999 00:00:00 GMT", "1 Jan 2030 00:00:00 +" + "9" * 400]
)
def test_nonsense_date_is_no_date(ca, date):
    with Listener(answering(ca.tls_context(), lambda: [reply(200, header=f"Date: {date}")])) as server:
        assert get(server.port).time is None


@pytest.mark.parametrize("host", ["a\r\nX-Planted: 1", "a HTTP/1.0 b", "", "a" * 300, ".a"])
def test_host_that_is_no_name_reaches_no_proxy(host):
    heard = []
    with Listener(heard.append) as proxy, pytest.raises(ConnectionProblem) as problem:
        get(1, host=host, proxy=("127.0.0.1", proxy.port, None, None))
    assert (problem.value.reason, heard) == ("unresolved", [])
