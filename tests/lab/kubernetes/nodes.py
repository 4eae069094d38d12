# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Nodes with a file system and process table of their own, on which the real kubelet runs."""

from __future__ import annotations

import contextlib
import os
import shlex
import shutil
import socket
import ssl
import subprocess
import sys
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from cryptography import x509

from ..playbooks import Outcome, run_playbook
from ..processes import Daemon, LabError, free_port, require_sandbox, wait_until
from ..puppet.clock import Clock
from . import pki
from .cluster import BIN, Cluster, typed_addresses

HERE = Path(__file__).parent
NOBODY = 65534
PKI = "/var/lib/kubelet/pki"
CLIENT_LINK, SERVING_LINK = f"{PKI}/kubelet-client-current.pem", f"{PKI}/kubelet-server-current.pem"
CA_FILE = "/etc/kubernetes/pki/ca.crt"
_SHARED_FROM_ETC = ("passwd", "group", "hosts", "nsswitch.conf", "os-release", "ld.so.cache")


@dataclass(frozen=True)
class Layout:
    kubeconfig: str
    bootstrap: str
    config: str


KUBEADM = Layout(
    "/etc/kubernetes/kubelet.conf", "/etc/kubernetes/bootstrap-kubelet.conf", "/var/lib/kubelet/config.yaml"
)
OPENSHIFT = Layout("/var/lib/kubelet/kubeconfig", "/etc/kubernetes/kubeconfig", "/etc/kubernetes/kubelet.conf")


def _assign(address: str) -> None:
    require_sandbox()
    subprocess.run(["ip", "address", "replace", f"{address}/32", "dev", "lo"], check=True)


class Node:
    """A healthy node, whose kubelet is not started yet. Its bootstrap file is gone, as after `kubeadm join`."""

    def __init__(
        self, cluster: Cluster, folder: Path, name: str, address: str, *, layout: Layout, serving_requests: bool
    ) -> None:
        self.cluster, self.folder, self.name, self.address, self.layout = cluster, folder, name, address, layout
        self.user = f"system:node:{name}"
        self.port = free_port()
        self.alt_names = {name, address}
        self.variables: dict[str, Any] = {
            "ansible_connection": "local",
            "ansible_python_interpreter": str(folder / "python"),
            "nodecert_addresses": [address],
        }
        self.clock = Clock(folder / "clock")
        self._box: Daemon | None = None
        self._lay_out(serving_requests)
        self.set_flags()
        self.write_kubeconfig({"client-certificate": CLIENT_LINK, "client-key": CLIENT_LINK})
        self.store(CLIENT_LINK, self.client_pair().pem)
        if serving_requests:
            self.store(SERVING_LINK, self.serving_pair().pem)

    def _lay_out(self, serving_requests: bool) -> None:
        for name in _SHARED_FROM_ETC:
            self.path("/etc").mkdir(parents=True, exist_ok=True)
            shutil.copy(f"/etc/{name}", self.path(f"/etc/{name}"))
        self.write("/etc/machine-id", uuid.uuid4().hex)
        self.write("/var/log/starts", "")
        self.write("/etc/kubelet.env", "")
        self.write("/bin/kubelet", "")
        shutil.copy(HERE / "systemctl.sh", self.path("/bin/systemctl"))
        self.clock.install_date(self.path("/bin/date"))
        self.write(CA_FILE, self.cluster.authority.certificate_pem)
        config = {
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "address": "127.0.0.1",
            "port": self.port,
            "healthzPort": 0,
            "authentication": {"x509": {"clientCAFile": CA_FILE}},
            "rotateCertificates": True,
            "serverTLSBootstrap": serving_requests,
            "containerRuntimeEndpoint": "unix:///run/cri/cri.sock",
            "volumePluginDir": "/var/lib/kubelet/volume-plugins",
            "cgroupsPerQOS": False,
            "enforceNodeAllocatable": [],
            "failSwapOn": False,
            "localStorageCapacityIsolation": False,
            "makeIPTablesUtilChains": False,
            "featureGates": {"KubeletInUserNamespace": True},
        }
        self.write(self.layout.config, yaml.safe_dump(config))

    def configure(self, **changes: Any) -> None:
        """Change the KubeletConfiguration. None removes a key."""
        config = {**yaml.safe_load(self.read(self.layout.config)), **changes}
        self.write(self.layout.config, yaml.safe_dump({key: each for key, each in config.items() if each is not None}))

    def set_environment(self, **variables: str) -> None:
        words = [f"{name}={value}" for name, value in variables.items()]
        self.write("/etc/kubelet.env", "\n".join(words))
        self.write("/etc/systemd/system/kubelet.service.d/proxy.conf", f"[Service]\nEnvironment={shlex.join(words)}\n")

    def set_flags(self, **changes: str | None) -> None:
        """Write the kubelet's unit as kubeadm's packages do: flags in variables and in an environment file."""
        flags: dict[str, str | None] = {
            "bootstrap_kubeconfig": self.layout.bootstrap,
            "kubeconfig": self.layout.kubeconfig,
            "config": self.layout.config,
            "node_ip": self.address,
            **changes,
        }
        words = [f"--{name.replace('_', '-')}={value}" for name, value in flags.items() if value]
        self.write("/etc/kubelet.argv", "\n".join(["/usr/local/bin/kubelet", *words]) + "\n")
        self.write("/var/lib/kubelet/kubeadm-flags.env", f'KUBELET_KUBEADM_ARGS="{" ".join(words[2:])}"\n')
        self.write("/etc/systemd/system/kubelet.service", "[Service]\nExecStart=/usr/local/bin/kubelet\n")
        self.write(
            "/etc/systemd/system/kubelet.service.d/10-kubeadm.conf",
            f'[Service]\nEnvironment="KUBELET_KUBECONFIG_ARGS={" ".join(words[:2])}"\n'
            "EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env\nExecStart=\n"
            "ExecStart=/usr/local/bin/kubelet $KUBELET_KUBECONFIG_ARGS $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS\n",
        )

    def path(self, inside: str) -> Path:
        """Where a path of the node lies, seen from outside."""
        return self.folder / inside.lstrip("/")

    def write(self, inside: str, text: str, *, mode: int = 0o644) -> None:
        path = self.path(inside)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.write_text(text)
        path.chmod(mode)
        for owned in (path, *path.parents[: inside.count("/") - 1]):
            os.chown(owned, NOBODY, NOBODY)

    def read(self, inside: str) -> str:
        path = self.path(inside)
        return (
            self.read(os.path.join(os.path.dirname(inside), os.readlink(path)))
            if path.is_symlink()
            else path.read_text()
        )

    def store(self, link: str, text: str, *, date: str = "2025-01-01-00-00-00") -> str:
        """Put a pair behind one of the kubelet's links, and give the dated file's path."""
        dated = link.replace("current", date)
        self.write(dated, text, mode=0o600)
        self.point(link, dated)
        return dated

    def remove(self, link: str) -> None:
        """Remove one of the kubelet's links, and the pairs that it could lead to."""
        for path in self.path(PKI).glob(os.path.basename(link).replace("current", "*")):
            path.unlink()

    def point(self, link: str, target: str) -> None:
        self.path(link).unlink(missing_ok=True)
        self.path(link).symlink_to(target)

    def move_behind_link(self, folder: str) -> None:
        """The link is relative, so that it also holds when seen from outside."""
        path = self.path(folder)
        path.symlink_to(path.rename(path.with_name(f"{path.name}-moved")).name)

    def write_kubeconfig(self, user: Mapping[str, Any], cluster: Mapping[str, Any] | None = None) -> None:
        self.write(self.layout.kubeconfig, self.cluster.kubeconfig_text(user, cluster), mode=0o600)

    def write_bootstrap(self, token: str) -> None:
        self.write(self.layout.bootstrap, self.cluster.kubeconfig_text({"token": token}), mode=0o600)

    def client_pair(self, **shape: Any) -> pki.Pair:
        return pki.issue(self.cluster.authority, self.user, **shape)

    def serving_pair(self, **shape: Any) -> pki.Pair:
        return pki.issue(self.cluster.authority, self.user, alt_names=[self.name, self.address], **shape)

    def files(self) -> dict[str, str | int]:
        """The kubelet's credentials and configuration, to compare before and after."""
        paths = [*self.path(PKI).iterdir(), *self.path("/etc/kubernetes").rglob("*"), self.path(self.layout.kubeconfig)]
        return {
            str(path): os.readlink(path) if path.is_symlink() else path.stat().st_mtime_ns
            for path in paths
            if path.is_symlink() or path.is_file()
        }

    def boot(self, runtime: Path) -> None:
        _assign(self.address)
        unshare = ["unshare", "--mount", "--pid", "--uts", "--fork", "--kill-child", "--mount-proc"]
        box = Daemon(
            [*unshare, HERE / "box.sh", self.folder, self.name, BIN / "kubelet", runtime], log=self.folder / "box.log"
        )
        self._box = box
        box.await_ready((self.folder / "up").exists, what=f"the node {self.name}")
        self.write_interpreter()

    def _enter(self) -> list[str]:
        assert self._box is not None
        spaces = f"/proc/{self._box.process.pid}/ns"
        return ["nsenter", f"--mount={spaces}/mnt", f"--uts={spaces}/uts", f"--pid={spaces}/pid_for_children"]

    def write_interpreter(self, *prefix: str, python: str = "/usr/bin/python3") -> None:
        """Ansible reaches the node through a Python that starts inside it."""
        command = [*self._enter(), *prefix, "env", "PATH=/usr/local/bin:/usr/bin:/bin", python]
        (self.folder / "python").write_text(f'#!/bin/sh\n{self.clock.shell_setup()}\nexec {shlex.join(command)} "$@"\n')
        (self.folder / "python").chmod(0o755)

    def shut_down(self) -> None:
        if self._box:
            self._box.kill()

    def run_shell(self, script: str) -> None:
        subprocess.run([*self._enter(), "env", "PATH=/usr/local/bin:/usr/bin:/bin", "sh", "-ec", script], check=True)

    def systemctl_command(self, verb: str) -> list[str]:
        return [*self._enter(), "/usr/local/bin/systemctl", verb, "kubelet"]

    def systemctl(self, verb: str) -> None:
        subprocess.run(self.systemctl_command(verb), check=True)

    @property
    def runs(self) -> bool:
        check = [*self._enter(), "sh", "-c", 'test -s /run/kubelet.pid && test -d "/proc/$(cat /run/kubelet.pid)"']
        return subprocess.call(check) == 0

    @property
    def starts(self) -> int:
        return len(self.read("/var/log/starts").split())

    @property
    def log(self) -> str:
        return self.read("/var/log/kubelet.log")

    def await_log(self, text: str) -> None:
        try:
            wait_until(lambda: text in self.log, what=f"the kubelet of {self.name} to say {text!r}")
        except LabError as error:
            raise LabError(f"{error}\n{self.log[-3000:]}") from None

    def start(self) -> Node:
        """Start the kubelet, and wait until the API server has accepted it."""
        self.systemctl("restart")
        self.await_registered()
        return self

    def await_request(self) -> str:
        wait_until(lambda: self.cluster.pending(self.name), what=f"a request of {self.name}")
        return self.cluster.pending(self.name)[-1]

    def await_served(self, *names: str) -> None:
        wanted = {*self.alt_names, *names}
        wait_until(lambda: self.served_names() == wanted, what=f"{self.name} to serve {', '.join(sorted(wanted))}")

    def await_registered(self) -> None:
        """Wait until the kubelet that now runs has been accepted by the API server as this node."""
        self.await_log("Successfully registered node")

    def report_addresses(self, addresses: Sequence[str]) -> None:
        """Do what a cloud controller does when an interface is added."""
        for address in addresses:
            _assign(address)
        self.cluster.call(
            "PATCH",
            f"/api/v1/nodes/{self.name}/status",
            {"status": {"addresses": typed_addresses([*addresses, self.name])}},
        )

    def served_certificate(self, *, verified: bool = False) -> x509.Certificate | None:
        """What the running kubelet presents to a client that dials its address, as the API server does."""
        context = ssl.create_default_context(cafile=self.cluster.ca_file)
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        context.check_hostname = False
        context.verify_mode = ssl.CERT_REQUIRED if verified else ssl.CERT_NONE
        try:
            with (
                socket.create_connection(("127.0.0.1", self.port), timeout=10) as plain,
                context.wrap_socket(plain) as connection,
            ):
                return x509.load_der_x509_certificate(connection.getpeercert(binary_form=True) or b"")
        except OSError:
            return None

    def served_names(self) -> set[str]:
        """The alt names that the running kubelet serves, if its certificate verifies against the cluster's CA."""
        served = self.served_certificate(verified=True)
        if not served:
            return set()
        return {
            str(name.value) for name in served.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        }


class Fleet:
    """The nodes of one cluster."""

    def __init__(self, cluster: Cluster, folder: Path) -> None:
        self.cluster, self.folder = cluster, folder
        self.nodes: dict[str, Node] = {}
        self._runtime_folder = folder / "runtime"
        self._runtime_folder.mkdir(parents=True)
        # A socket's path is short, and a scratch folder's may not be.
        stub = ["env", f"--chdir={self._runtime_folder}", sys.executable, str(HERE / "cri_stub.py"), "cri.sock"]
        self._runtime = Daemon(stub, log=folder / "runtime.log")
        self._runtime.await_ready((self._runtime_folder / "cri.sock").exists, what="the container runtime")

    def add(self, name: str, *, address: str = "", layout: Layout = KUBEADM, serving_requests: bool = True) -> Node:
        address = address or f"10.0.1.{len(self.nodes) + 1}"
        node = Node(self.cluster, self.folder / name, name, address, layout=layout, serving_requests=serving_requests)
        self.nodes[name] = node
        node.boot(self._runtime_folder)
        return node

    def inventory(self, *names: str) -> dict[str, dict[str, Any]]:
        access = {"nodecert_kubeconfig": str(self.cluster.kubeconfig), "nodecert_agents": ["kubelet"]}
        return {name: {**access, **self.nodes[name].variables} for name in names or self.nodes}

    def run(self, playbook: str | Sequence[Mapping[str, Any]], *flags: str, **options: Any) -> Outcome:
        return run_playbook(playbook, self.inventory(), *flags, scratch=self.folder, **options)

    def stop(self) -> None:
        for node in self.nodes.values():
            node.shut_down()
        self._runtime.kill()


@contextlib.contextmanager
def running_fleet(cluster: Cluster, folder: Path) -> Iterator[Fleet]:
    fleet = Fleet(cluster, folder)
    try:
        yield fleet
    finally:
        fleet.stop()
