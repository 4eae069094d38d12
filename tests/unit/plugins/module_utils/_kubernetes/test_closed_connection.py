# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A load balancer with no API server behind it takes the connection, and closes it."""

from __future__ import annotations

import socket
import threading

import pytest
from ansible_collections.nodecert.enrolment.plugins.module_utils._kubernetes.api import Api
from ansible_collections.nodecert.enrolment.plugins.module_utils._kubernetes.errors import OutageError
from kubernetes.client import Configuration


def test_closed_connection_is_not_blamed_on_the_clients_certificate():
    with socket.create_server(("127.0.0.1", 0)) as server:

        def hang_up():
            with server.accept()[0] as connection:
                connection.recv(65536)

        threading.Thread(target=hang_up, daemon=True).start()
        configuration = Configuration(host=f"https://127.0.0.1:{server.getsockname()[1]}")
        configuration.proxy = None
        with pytest.raises(OutageError, match="cannot be reached: it closed the connection"):
            Api(configuration).connect(allow_unverified=False)
