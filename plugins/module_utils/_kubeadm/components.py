# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The control plane's static pods: their manifests, their processes, and where they listen."""

from __future__ import annotations

import glob
import os
import re
import time
from contextlib import closing, suppress
from typing import Any, Iterator, NamedTuple
from urllib.parse import urlsplit

from .._kubelet import liveness
from .._kubelet.documents import listed, read_document, section, text
from .._kubelet.flags import flags_in
from .._kubelet.memory_files import load_credential
from .._kubelet.serving import dialled_at
from .._node.files import FileProblem, list_folder
from .._node.https import Reply, Session, tls_context

ETCD, API_SERVER = "etcd", "kube-apiserver"
CONTROLLER_MANAGER, SCHEDULER = "kube-controller-manager", "kube-scheduler"
# Each needs those before it.
NAMES = (ETCD, API_SERVER, CONTROLLER_MANAGER, SCHEDULER)
_PORTS = {API_SERVER: "6443", CONTROLLER_MANAGER: "10257", SCHEDULER: "10259"}
# A flag that ends so names a file that is read at the start. Only log-file is written.
_INPUT_ENDINGS = ("file", "config", "-certificate", "-certificate-authority", "-key")
# These name settings, such as an audit policy. Certificates and kubeconfigs have checks of their own.
_SETTINGS_FLAG = re.compile(r"(^|-)(config|config-file|policy-file)$")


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
            load_credential(context, credential)
        return Session(self.host, self.port, context, timeout=timeout)

    def get(self, path: str, credential: bytes | None, timeout: float) -> Reply:
        with closing(self.session(credential, timeout)) as session:
            return session.request("GET", path, {})

    def certificate(self, credential: bytes | None, timeout: float) -> str:
        """Return the one that it serves, as base64 DER. Raises ConnectionProblem."""
        with closing(self.session(credential, timeout)) as session:
            session.open()
            return session.chain[0]


def pods_in(folder: str) -> Iterator[tuple[str, tuple[str, str]]]:
    """Yield each manifest with its pod's name and namespace. The kubelet reads every file without a leading dot."""
    for file in list_folder(folder):
        path = os.path.join(folder, file)
        if not file.startswith("."):
            with suppress(FileProblem):
                yield path, _pod_of(read_document(path))


def _pod_of(manifest: dict[str, Any]) -> tuple[str, str]:
    metadata = section(manifest, "metadata")
    return text(metadata, "name"), text(metadata, "namespace") or "default"


def _mounts_of(manifest: dict[str, Any], container: dict[str, Any]) -> dict[str, str]:
    volumes = map(section, listed(section(manifest, "spec"), "volumes"))
    on_host = {text(volume, "name"): text(section(volume, "hostPath"), "path") for volume in volumes}
    mounts = {}
    for mount in map(section, listed(container, "volumeMounts")):
        source = on_host.get(text(mount, "name"))
        mounts[os.path.normpath(text(mount, "mountPath"))] = (
            os.path.join(source, text(mount, "subPath")) if source else ""
        )
    return mounts


def manifests_in(folder: str) -> dict[str, str]:
    """By component, its manifest. One under kubeadm's name counts even if it cannot be read."""
    paths = {name: os.path.join(folder, f"{name}.yaml") for name in NAMES}
    found = {name: path for name, path in paths.items() if os.path.lexists(path)}
    if len(found) < len(NAMES):
        for path, (name, dummy) in pods_in(folder):
            if path not in paths.values():
                found.setdefault(name, path)
    return {name: found[name] for name in NAMES if name in found}


class Component(NamedTuple):
    name: str
    manifest: str
    flags: dict[str, str]
    # The kubelet adds the node's name to that of the pod.
    pod: str
    namespace: str
    # By its path in the container, the host's path of each volume. It is empty for a volume of another kind.
    mounts: dict[str, str]

    @classmethod
    def read(cls, name: str, path: str) -> Component:
        """Raises FileProblem."""
        document = read_document(path)
        for container in map(section, listed(section(document, "spec"), "containers")):
            if container.get("name") == name:
                words = [str(word) for key in ("command", "args") for word in listed(container, key)]
                return cls(name, path, dict(flags_in(words)), *_pod_of(document), _mounts_of(document, container))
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

    def lost_inputs(self) -> list[str]:
        """Return the host's files that its flags name, and that are missing or empty."""
        inputs = [path for flag, path in self.flags.items() if flag.endswith(_INPUT_ENDINGS) and flag != "log-file"]
        lost = set()
        for path in filter(None, map(self._on_host, inputs)):
            # A link may lead to a path that only the container has.
            if not os.path.islink(path) and not (os.path.exists(path) and os.path.getsize(path)):
                lost.add(path)
        return sorted(lost)

    def untried_settings(self) -> list[str]:
        """Return the host's files of settings that have changed since it started."""
        started, untried = self.started(), []
        settings = [path for flag, path in self.flags.items() if _SETTINGS_FLAG.search(flag)]
        for path in filter(None, map(self._on_host, settings)):
            with suppress(OSError):
                if started is not None and started < os.stat(path).st_ctime <= time.time():
                    untried.append(path)
        return untried

    def _on_host(self, path: str) -> str | None:
        above = [mount for mount in self.mounts if f"{path}/".startswith(f"{mount}/")]
        nearest = max(above, key=len, default=None)
        if nearest is None or not self.mounts[nearest] or "$(" in path:
            return None
        return os.path.normpath(self.mounts[nearest] + path[len(nearest) :])

    def started(self) -> float | None:
        """Return the time at which its oldest process started, if it has one."""
        uptimes = map(liveness.process_start, self.processes())
        oldest = min((uptime for uptime in uptimes if uptime is not None), default=None)
        return None if oldest is None else time.time() - liveness.uptime() + oldest

    def processes(self) -> set[str]:
        """Return their folders in /proc. Ordinary pods may run an etcd or a scheduler too."""
        return {
            folder
            for folder, flags in _processes_of(self.name)
            if all(flags.get(name) == self.flags.get(name) for name in ("data-dir", "kubeconfig"))
        }


def etcd_runs_outside_pods() -> bool:
    for folder, dummy in _processes_of(ETCD):
        with suppress(OSError), open(f"{folder}/cgroup", "rb") as stream:
            if b"kubepods" not in stream.read():
                return True
    return False


def _processes_of(name: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Those in the host's network, with their flags. A container may hold a whole cluster."""
    for folder in glob.glob("/proc/[0-9]*"):
        with suppress(OSError):
            with open(f"{folder}/cmdline", "rb") as stream:
                program, *words = os.fsdecode(stream.read()).split("\0")
            if os.path.basename(program) == name and os.path.samefile(f"{folder}/ns/net", "/proc/self/ns/net"):
                yield folder, dict(flags_in(words))
