# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The control plane's static pods: their manifests, their processes, and where they listen."""

from __future__ import annotations

import glob
import os
import re
import signal
import time
from contextlib import closing, suppress
from typing import Any, Iterator, NamedTuple
from urllib.parse import urlsplit

from .._kubelet import liveness
from .._kubelet.documents import read_document, section, text
from .._kubelet.memory_files import in_memory
from .._kubelet.serving import dialled_at
from .._node.files import FileProblem, list_folder
from .._node.https import Session, tls_context

ETCD, API_SERVER = "etcd", "kube-apiserver"
CONTROLLER_MANAGER, SCHEDULER = "kube-controller-manager", "kube-scheduler"
# Each needs those before it.
NAMES = (ETCD, API_SERVER, CONTROLLER_MANAGER, SCHEDULER)
_PORTS = {API_SERVER: "6443", CONTROLLER_MANAGER: "10257", SCHEDULER: "10259"}
# An API server would wait a minute for its watches to end, and take no new request meanwhile.
_API_SERVER_GRACE_SECONDS = 2
_GRACE_SECONDS = 5
_DURATION = re.compile(r"(\d+(?:\.\d+)?)(m(?!s)|s)")


class Endpoint(NamedTuple):
    host: str
    port: int

    @classmethod
    def of_url(cls, url: str) -> Endpoint:
        parts = urlsplit(url)
        host = parts.hostname or ""
        return cls(dialled_at(host), parts.port or 443)

    def session(self, credential: bytes | None, timeout: float) -> Session:
        """The server is not verified, since its certificate may have ended. It is sent no secret."""
        context = tls_context()
        if credential:
            with in_memory(credential) as file:
                context.load_cert_chain(file.path, password=b"")
        return Session(self.host, self.port, context, timeout=timeout)

    def certificate(self, credential: bytes | None, timeout: float) -> str:
        """Return the one that it serves, as base64 DER. Raises ConnectionProblem."""
        with closing(self.session(credential, timeout)) as session:
            session.open()
            return session.chain[0]


def manifests_in(folder: str) -> dict[str, str]:
    """By component, its manifest. The kubelet reads every file without a leading dot, whatever its name."""
    paths = {name: os.path.join(folder, f"{name}.yaml") for name in NAMES}
    found = {name: path for name, path in paths.items() if os.path.lexists(path)}
    for file in list_folder(folder):
        path = os.path.join(folder, file)
        if not file.startswith(".") and path not in paths.values():
            with suppress(FileProblem):
                found.setdefault(text(section(read_document(path), "metadata"), "name"), path)
    return {name: found[name] for name in NAMES if name in found}


class Component(NamedTuple):
    name: str
    manifest: str
    flags: dict[str, str]

    @classmethod
    def read(cls, name: str, path: str) -> Component:
        """Raises FileProblem."""
        containers = section(read_document(path), "spec").get("containers")
        for container in containers if isinstance(containers, list) else ():
            if section(container).get("name") == name:
                return cls(name, path, _flags_in([*_words(container, "command"), *_words(container, "args")]))
        raise FileProblem("invalid", f"{path} has no container {name}")

    @property
    def endpoint(self) -> Endpoint | None:
        """Where it serves TLS on this host, if it does."""
        if self.name == ETCD:
            urls = [url for url in self.flags.get("listen-client-urls", "").split(",") if url.startswith("https://")]
            with suppress(IndexError, ValueError):
                return Endpoint.of_url(urls[0])
            return None
        host = self.flags.get("bind-address") or "0.0.0.0"
        port = self.flags.get("secure-port") or _PORTS[self.name]
        return Endpoint(dialled_at(host), int(port)) if port.isdigit() and int(port) else None

    def started(self) -> float | None:
        """Return the time at which its oldest process started, if it has one."""
        uptimes = [liveness.process_start(folder) for folder in self._processes()]
        oldest = min((uptime for uptime in uptimes if uptime is not None), default=None)
        return None if oldest is None else time.time() - liveness.uptime() + oldest

    def stop(self) -> None:
        """End its container as `crictl stop` does. The runtime reports that to the kubelet, which starts a new one.

        The manifest is not touched. Moved away, it would stay away if the run were cut. And for a changed one the
        kubelet first replaces the mirror pod, which without etcd takes it half a minute to give up.
        """
        # An API server may be set to go on serving until its load balancer has noticed.
        delay = self.flags.get("shutdown-delay-duration", "")
        grace: float = _API_SERVER_GRACE_SECONDS if self.name == API_SERVER else _GRACE_SECONDS
        grace += sum(float(n) * {"m": 60, "s": 1}[unit] for n, unit in _DURATION.findall(delay))
        for folder in list(self._processes()):
            start, deadline = liveness.process_start(folder), time.monotonic() + grace
            with suppress(ProcessLookupError):
                os.kill(int(os.path.basename(folder)), signal.SIGTERM)
                while start is not None and liveness.process_start(folder) == start:
                    if time.monotonic() > deadline:
                        os.kill(int(os.path.basename(folder)), signal.SIGKILL)
                        break
                    time.sleep(0.1)

    def _processes(self) -> Iterator[str]:
        for folder in glob.glob("/proc/[0-9]*"):
            with suppress(OSError):
                with open(f"{folder}/cmdline", "rb") as stream:
                    program, *words = os.fsdecode(stream.read()).split("\0")
                # Ordinary pods may run an etcd or a scheduler too, or a whole cluster.
                is_ours = os.path.basename(program) == self.name and self._has_same_files(_flags_in(words))
                if is_ours and os.path.samefile(f"{folder}/ns/net", "/proc/self/ns/net"):
                    yield folder

    def _has_same_files(self, flags: dict[str, str]) -> bool:
        return all(flags.get(name) == self.flags.get(name) for name in ("data-dir", "kubeconfig"))


def _words(container: dict[str, Any], key: str) -> list[str]:
    words = container.get(key)
    return [str(word) for word in words] if isinstance(words, list) else []


def _flags_in(words: list[str]) -> dict[str, str]:
    flags = {}
    for word, following in zip(words, [*words[1:], ""]):
        name, equals, value = word[2:].partition("=")
        if word.startswith("--"):
            flags[name] = value if equals or following.startswith("--") else following
    return flags
