# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A container runtime whose containers are plain processes: python -m lab.kubernetes.pod_runtime SOCKET PATH.

The real kubelet drives it over CRI, so it is the kubelet that reads manifests, restarts pods and backs off. There are
no images: a command is looked up in PATH. Of /etc/kubernetes, a container sees only what its pod mounts.
"""

from __future__ import annotations

import os
import secrets
import shlex
import subprocess
import sys
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import grpc

from .cri_stub import Runtime

HOME = "/etc/kubernetes"
READY, NOT_READY = 0, 1
CREATED, RUNNING, EXITED = 0, 1, 2
Fields = dict[int, int | bytes | list[bytes]]


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def encode(fields: Fields) -> bytes:
    """Protobuf's wire format. The field numbers throughout this file are those of CRI's api.proto."""
    encoded = b""
    for number, values in fields.items():
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, int):
                encoded += _varint(number << 3) + _varint(value)
            else:
                encoded += _varint(number << 3 | 2) + _varint(len(value)) + value
    return encoded


class Message:
    def __init__(self, data: bytes) -> None:
        self.lists: dict[int, list[bytes]] = defaultdict(list)
        self.numbers: dict[int, int] = {}
        self._rest = data
        while self._rest:
            tag, number = self._read_varint(), self._read_varint()
            if tag & 7:
                self.lists[tag >> 3].append(self._rest[:number])
                self._rest = self._rest[number:]
            else:
                self.numbers[tag >> 3] = number

    def _read_varint(self) -> int:
        first, self._rest = self._rest[0], self._rest[1:]
        return first if first < 128 else first & 127 | self._read_varint() << 7

    def __getitem__(self, number: int) -> bytes:
        return b"".join(self.lists[number])

    def child(self, number: int) -> Message:
        return Message(self[number])


@dataclass
class Sandbox:
    config: Message
    state: int = READY
    created: int = field(default_factory=time.time_ns)


@dataclass
class Container:
    sandbox: bytes
    config: Message
    log: Path
    state: int = CREATED
    created: int = field(default_factory=time.time_ns)
    started: int = 0
    finished: int = 0
    status: int = 0
    process: subprocess.Popen[bytes] | None = None
    has_ended: threading.Event = field(default_factory=threading.Event)

    def start(self, search_path: str) -> None:
        script = [f"mount --bind {HOME} /mnt", f"mount -t tmpfs none {HOME}"]
        for mount in map(Message, self.config.lists[7]):
            inside, outside = mount[1].decode(), mount[2].decode()
            if inside.startswith(HOME):
                make = "mkdir -p" if os.path.isdir(outside) else "touch"
                script += [f"{make} {inside}", f"mount --bind /mnt{outside.removeprefix(HOME)} {inside}"]
        command = [word.decode() for word in self.config.lists[3] + self.config.lists[4]]
        self.process = subprocess.Popen(
            ["unshare", "--mount", "sh", "-ec", "; ".join([*script, f"exec {shlex.join(command)}"])],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={"PATH": search_path},
        )
        self.state, self.started = RUNNING, time.time_ns()
        threading.Thread(target=self._follow, daemon=True).start()

    def _follow(self) -> None:
        assert self.process is not None
        with self.log.open("ab", buffering=0) as log:
            for line in self.process.stdout or ():
                log.write(datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ stderr F ").encode() + line)
        status = self.process.wait()
        self.status, self.finished, self.state = status if status >= 0 else 128 - status, time.time_ns(), EXITED
        self.has_ended.set()

    def stop(self, grace: float) -> None:
        if self.process:
            self.process.terminate()
            if not self.has_ended.wait(grace):
                self.process.kill()
                self.has_ended.wait()


def _passes(wanted: Message, state: int, labels: list[bytes], selector: int) -> bool:
    has_state = not wanted.lists[2] or wanted.child(2).numbers.get(1, 0) == state
    return has_state and set(wanted.lists[selector]) <= set(labels)


class PodRuntime(Runtime):
    """Its methods bear the names of CRI's calls."""

    def __init__(self, search_path: str) -> None:
        self._search_path = search_path
        self._sandboxes: dict[bytes, Sandbox] = {}
        self._containers: dict[bytes, Container] = {}

    def service(self, details: grpc.HandlerCallDetails) -> grpc.RpcMethodHandler | None:
        method = getattr(self, details.method.rpartition("/")[2], None)
        if not method:
            return super().service(details)

        def answer(request: bytes, context: grpc.ServicerContext) -> bytes:
            try:
                return method(Message(request)) or b""
            except KeyError:
                return context.abort(grpc.StatusCode.NOT_FOUND, "not found")

        return grpc.unary_unary_rpc_method_handler(answer)

    def ImageStatus(self, request: Message) -> bytes:
        return encode({1: encode({1: request.child(1)[1], 4: 1})})

    def RunPodSandbox(self, request: Message) -> bytes:
        name = secrets.token_hex(16).encode()
        self._sandboxes[name] = Sandbox(request.child(1))
        return encode({1: name})

    def StopPodSandbox(self, request: Message) -> None:
        for container in list(self._containers.values()):
            if container.sandbox == request[1]:
                container.stop(0)
        self._sandboxes[request[1]].state = NOT_READY

    def RemovePodSandbox(self, request: Message) -> None:
        self._sandboxes.pop(request[1], None)

    def PodSandboxStatus(self, request: Message) -> bytes:
        sandbox = self._sandboxes[request[1]]
        config = sandbox.config
        namespaces = encode({1: encode({2: config.child(8).child(2)[1]})})
        status: Fields = {1: request[1], 2: config[1], 3: sandbox.state, 4: sandbox.created, 6: namespaces}
        return encode({1: encode({**status, 7: config.lists[6], 8: config.lists[7]})})

    def ListPodSandbox(self, request: Message) -> bytes:
        wanted, items = request.child(1), []
        for name, sandbox in list(self._sandboxes.items()):
            config = sandbox.config
            if wanted[1] in (b"", name) and _passes(wanted, sandbox.state, config.lists[6], 3):
                item: Fields = {1: name, 2: config[1], 3: sandbox.state, 4: sandbox.created}
                items.append(encode({**item, 5: config.lists[6], 6: config.lists[7]}))
        return encode({1: items})

    def CreateContainer(self, request: Message) -> bytes:
        name, config = secrets.token_hex(16).encode(), request.child(2)
        log = Path(request.child(3)[3].decode(), config[11].decode())
        self._containers[name] = Container(request[1], config, log)
        return encode({1: name})

    def StartContainer(self, request: Message) -> None:
        self._containers[request[1]].start(self._search_path)

    def StopContainer(self, request: Message) -> None:
        self._containers[request[1]].stop(request.numbers.get(2, 0))

    def RemoveContainer(self, request: Message) -> None:
        if container := self._containers.pop(request[1], None):
            container.stop(0)

    def ContainerStatus(self, request: Message) -> bytes:
        container = self._containers[request[1]]
        config = container.config
        times: Fields = {4: container.created, 5: container.started, 6: container.finished}
        status: Fields = {1: request[1], 2: config[1], 3: container.state, **times, 7: container.status}
        status |= {8: config[2], 9: config.child(2)[1], 12: config.lists[9], 13: config.lists[10]}
        return encode({1: encode({**status, 15: bytes(container.log)})})

    def ListContainers(self, request: Message) -> bytes:
        wanted, items = request.child(1), []
        for name, container in list(self._containers.items()):
            config = container.config
            is_named = wanted[1] in (b"", name) and wanted[3] in (b"", container.sandbox)
            if is_named and _passes(wanted, container.state, config.lists[9], 4):
                item: Fields = {1: name, 2: container.sandbox, 3: config[1], 4: config[2], 5: config.child(2)[1]}
                item |= {6: container.state, 7: container.created, 8: config.lists[9], 9: config.lists[10]}
                items.append(encode(item))
        return encode({1: items})


if __name__ == "__main__":
    server = grpc.server(ThreadPoolExecutor(8), handlers=[PodRuntime(sys.argv[2])])
    server.add_insecure_port(f"unix:{sys.argv[1]}")
    server.start()
    os.chmod(sys.argv[1], 0o666)  # The kubelet runs as nobody.
    server.wait_for_termination()
