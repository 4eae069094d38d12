# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Stands in for crictl, which neither Debian nor conda-forge packages. It has `ps --quiet` and `stop`, over CRI."""

from __future__ import annotations

import argparse
import sys

import grpc

from .pod_runtime import RUNNING, Message, encode


def main() -> None:
    parser = argparse.ArgumentParser(allow_abbrev=False)
    for option in ("--runtime-endpoint", "--image-endpoint", "--timeout"):
        parser.add_argument(option, required=True)
    commands = parser.add_subparsers(dest="command", required=True)
    ps, stop = commands.add_parser("ps"), commands.add_parser("stop")
    ps.add_argument("--quiet", action="store_true", required=True)
    ps.add_argument("--label", action="append", default=[])
    stop.add_argument("--timeout", type=int, dest="grace", default=0)
    stop.add_argument("container")
    given = parser.parse_args()

    def call(method: str, request: bytes) -> Message:
        with grpc.insecure_channel(given.runtime_endpoint) as channel:
            try:
                return Message(channel.unary_unary(f"/runtime.v1.RuntimeService/{method}")(request))
            except grpc.RpcError as error:
                sys.exit(f'level=fatal msg="{error.details()}"')

    if given.command == "stop":
        call("StopContainer", encode({1: given.container.encode(), 2: given.grace}))
        print(given.container)
        return
    labels = [encode(dict(enumerate(label.encode().split(b"="), 1))) for label in given.label]
    for container in call("ListContainers", encode({1: encode({2: encode({1: RUNNING}), 4: labels})})).lists[1]:
        print(Message(container)[1].decode())


if __name__ == "__main__":
    main()
