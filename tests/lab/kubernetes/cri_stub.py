# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A container runtime that runs nothing, and says just enough for a real kubelet to register its node."""

from __future__ import annotations

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc


def _message(*fields: tuple[int, bytes | int]) -> bytes:
    """Protobuf's wire format, for values and lengths below 128."""
    encoded = b""
    for number, value in fields:
        encoded += (
            bytes([number << 3, value]) if isinstance(value, int) else bytes([number << 3 | 2, len(value)]) + value
        )
    return encoded


def _replies() -> dict[str, bytes]:
    conditions = [(1, _message((1, name), (2, 1))) for name in (b"RuntimeReady", b"NetworkReady")]
    # The kubelet panics unless bytes and inodes are both given.
    usage = _message((1, 1), (2, _message((1, b"/var/lib"))), (3, _message((1, 1))), (4, _message((1, 1))))
    return {
        "Version": _message((1, b"0.1.0"), (2, b"lab"), (3, b"0.1.0"), (4, b"v1")),
        "Status": _message((1, _message(*conditions))),
        "ImageFsInfo": _message((1, usage), (2, usage)),
    }


class Runtime(grpc.GenericRpcHandler):
    def service(self, details: grpc.HandlerCallDetails) -> grpc.RpcMethodHandler | None:
        method = details.method.rpartition("/")[2]
        if method == "RuntimeConfig":  # An empty answer would name the systemd cgroup driver.
            return None
        reply = _replies().get(method, b"")
        return grpc.unary_unary_rpc_method_handler(lambda request, context: reply)


if __name__ == "__main__":
    os.umask(0)  # The kubelets run as nobody.
    server = grpc.server(ThreadPoolExecutor(2), handlers=[Runtime()])
    server.add_insecure_port(f"unix:{sys.argv[1]}")
    server.start()
    server.wait_for_termination()
