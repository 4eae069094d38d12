# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A control plane that the real kubeadm lays out, and whose static pods the real kubelet runs."""

from __future__ import annotations

import base64
import contextlib
import itertools
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import yaml
from cryptography import x509
from cryptography.hazmat.primitives import hashes

from ..playbooks import ROOT
from ..processes import Daemon, LabError, require_sandbox, wait_until
from . import pki
from .balancer import Balancer
from .cluster import BIN, RBAC, Cluster, encoded
from .nodes import CLIENT_LINK, KUBEADM, NOBODY, Fleet, Node

HOME = "/etc/kubernetes"
SOCKET = "/run/cri/cri.sock"
OLD_KUBEADM = ROOT / ".tools" / "kubernetes-1.20" / "bin" / "kubeadm"
COMPONENTS = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")
# Windows of validity, in days from now.
FRESH, ENDING, EXPIRED = (-1.0, 364.0), (-355.0, 10.0), (-366.0, -1.0)
_EMBEDDED = re.compile(r"(?<=client-certificate-data: )\S+")
_NETWORKS = itertools.count(1)


def _ip(command: str) -> None:
    require_sandbox()
    subprocess.run(["ip", *command.split()], check=True)


def profile_of(certificate: x509.Certificate) -> tuple[object, ...]:
    """What a renewal must keep: the subject, the issuer, the alt names, the usages and the kind of key."""
    kinds = (x509.SubjectAlternativeName, x509.ExtendedKeyUsage)
    extensions = [set(each.value) for each in certificate.extensions if isinstance(each.value, kinds)]
    key = certificate.public_key()
    return certificate.subject, certificate.issuer, extensions, type(key), getattr(key, "key_size", None)


class PlaneNode(Node):
    """It has a network namespace too, since a control plane's ports are fixed."""

    cluster: Plane

    def __init__(self, plane: Plane, name: str, address: str) -> None:
        super().__init__(plane, plane.folder / name, name, address, layout=KUBEADM, serving_requests=False)
        self._network = f"{plane.bridge}{name}"
        self._runtime: Daemon | None = None
        self.configure(staticPodPath=f"{HOME}/manifests", resolvConf="")
        # The machine's own home folders are not the node's.
        users = {"root": 0, "alice": 1000, "nobody": NOBODY}
        self.write("/etc/passwd", "".join(f"{u}:x:{n}:{n}::/var/lib/home/{u}:/bin/sh\n" for u, n in users.items()))
        self.use_kubeadm(BIN / "kubeadm")
        self.install_crictl()

    def install_crictl(self) -> None:
        """NODECERT_CRICTL may name a real one."""
        stand_in = f"env PYTHONPATH={ROOT}/tests {sys.executable} -B -m lab.kubernetes.crictl"
        self.write("/bin/crictl", f'#!/bin/sh\nexec {os.environ.get("NODECERT_CRICTL", stand_in)} "$@"\n', mode=0o755)

    def use_kubeadm(self, program: Path | None) -> None:
        self.path("/bin/kubeadm").unlink(missing_ok=True)
        if program:
            self.path("/bin/kubeadm").symlink_to(program)

    def _enter(self) -> list[str]:
        return [*super()._enter(), f"--net=/run/netns/{self._network}"]

    def connect(self) -> None:
        network, bridge = self._network, self.cluster.bridge
        _ip(f"netns add {network}")
        _ip(f"link add {network} master {bridge} up type veth peer name eth0 netns {network}")
        for command in (f"address add {self.address}/24 dev eth0", "link set eth0 up", "link set lo up"):
            _ip(f"-n {network} {command}")
        _ip(f"-n {network} route add default via {self.cluster.address}")

    def power_on(self) -> None:
        """Boot the node and its container runtime. The kubelet is not started yet."""
        sockets = self.folder / "runtime"
        shutil.rmtree(sockets, ignore_errors=True)
        sockets.mkdir()
        (self.folder / "up").unlink(missing_ok=True)
        self.boot(sockets)
        _ip(f"address del {self.address}/32 dev lo")
        runtime = self.runtime_command()
        environment = {"PYTHONPATH": str(ROOT / "tests")}
        self._runtime = Daemon([*self._enter(), *runtime], log=self.folder / "runtime.log", env=environment)
        self._runtime.await_ready((sockets / "cri.sock").exists, what=f"the container runtime of {self.name}")

    def runtime_command(self) -> list[str]:
        return [sys.executable, "-m", "lab.kubernetes.pod_runtime", SOCKET, f"{BIN}:/usr/bin:/bin"]

    def shut_down(self) -> None:
        super().shut_down()
        if self._runtime:
            self._runtime.kill()

    def output_of(self, *command: str | Path) -> str:
        search_path = f"PATH=/usr/local/bin:/usr/bin:/bin:{BIN}"
        ended = subprocess.run(
            [*self._enter(), "env", search_path, *command], capture_output=True, text=True, check=False
        )
        if ended.returncode:
            raise LabError(f"{command} failed on {self.name}:\n{ended.stdout}{ended.stderr}")
        return ended.stdout

    def install(self, settings: dict[str, Any]) -> None:
        """Take the phases of `kubeadm init` that write files. `settings` go into its ClusterConfiguration."""
        for name, authority in self.cluster.authorities.items():
            self.write(f"{HOME}/pki/{name}.crt", authority.certificate_pem)
            self.write(f"{HOME}/pki/{name}.key", pki.key_pem(authority.key), mode=0o600)
        self.write(f"{HOME}/pki/sa.key", pki.key_pem(self.cluster.account_key), mode=0o600)
        self.write(
            f"{HOME}/pki/sa.pub", pki.issue(self.cluster.authority, "sa", key=self.cluster.account_key).certificate_pem
        )
        this_node = {
            "kind": "InitConfiguration",
            "localAPIEndpoint": {"advertiseAddress": self.address},
            "nodeRegistration": {"name": self.name, "criSocket": f"unix://{SOCKET}"},
        }
        documents = [{"apiVersion": "kubeadm.k8s.io/v1beta4", **each} for each in (this_node, settings)]
        self.write("/etc/kubeadm.yaml", yaml.safe_dump_all(documents))
        kubeconfigs = [f"kubeconfig {name}" for name in ("admin", "super-admin", "controller-manager", "scheduler")]
        for phase in ("certs all", *kubeconfigs, "control-plane all", "etcd local"):
            self.output_of("kubeadm", "init", "phase", *phase.split(), "--config=/etc/kubeadm.yaml")
        for name in COMPONENTS:
            self.write(self.manifest(name), self.read(self.manifest(name)), mode=0o600)
        # conda-forge has etcd 3.4, which lacks two flags and two paths.
        text = re.sub(r".*--(feature-gates|watch-progress-notify-interval)=.*\n", "", self.read(self.manifest("etcd")))
        self.write(self.manifest("etcd"), re.sub("/livez|/readyz", "/health", text), mode=0o600)
        self.path(f"{HOME}/manifests").chmod(0o755)

    def manifest(self, component: str) -> str:
        return f"{HOME}/manifests/{component}.yaml"

    def certificates(self) -> dict[str, x509.Certificate]:
        """Those that kubeadm renews, by path."""
        home, found = self.path(HOME), {}
        for path in sorted([*home.glob("pki/**/*.crt"), *home.glob("*.conf")]):
            if path.name.endswith("ca.crt") or path.name == "kubelet.conf":
                continue
            embedded = _EMBEDDED.search(path.read_text())
            text = base64.b64decode(embedded[0]) if embedded else path.read_bytes()
            found[f"{HOME}/{path.relative_to(home)}"] = x509.load_pem_x509_certificate(text)
        return found

    def age(self, days: tuple[float, float], *names: str) -> None:
        """Give certificates other dates and nothing else: all, or those whose paths end in one of `names`."""
        signers = {each.certificate.subject: each.key for each in self.cluster.authorities.values()}
        start, end = (datetime.now(UTC) + timedelta(days=day) for day in days)
        for path, old in self.certificates().items():
            if names and not path.endswith(names):
                continue
            builder = x509.CertificateBuilder(
                old.issuer, old.subject, old.public_key(), old.serial_number, extensions=list(old.extensions)
            )
            # kubeadm dates a certificate back by five minutes.
            builder = builder.not_valid_before(start - timedelta(minutes=5)).not_valid_after(end)
            text = builder.sign(signers[old.issuer], hashes.SHA256()).public_bytes(pki.PEM).decode()
            self.path(path).write_text(text if path.endswith(".crt") else _EMBEDDED.sub(encoded(text), self.read(path)))
            os.utime(self.path(path), (start.timestamp(),) * 2)

    def processes(self) -> dict[str, int]:
        """The process id of each component that runs."""
        listed = (line.split() for line in self.output_of("ps", "-eo", "pid=,args=").splitlines())
        return {words[1]: int(words[0]) for words in listed if words[1] in COMPONENTS}

    def kubectl(self, *arguments: str, kubeconfig: str = f"{HOME}/admin.conf") -> str:
        """Ask this node's own API server."""
        options = [f"--kubeconfig={kubeconfig}", f"--server=https://{self.address}:6443", "--cache-dir=/run/kubectl"]
        return self.output_of("kubectl", *options, "--request-timeout=20s", *arguments)

    def pod_log(self, component: str) -> str:
        logs = sorted(self.path("/var/log/pods").glob(f"*/{component}/*.log"), key=os.path.getmtime)
        return logs[-1].read_text() if logs else ""


class Plane(Cluster):
    """Control plane nodes with stacked etcd, behind a load balancer. Nothing runs until `start`."""

    def __init__(self, folder: Path, size: int, node_type: type[PlaneNode], **settings: Any) -> None:
        super().__init__(folder)
        number = next(_NETWORKS)
        self.bridge, self.address = f"plane{number}", f"10.1.{number}.1"
        self.url = f"https://{self.address}:{self.port}"
        self.kubeconfig.write_text(self.kubeconfig.read_text().replace("127.0.0.1", self.address))
        self.account_key = pki.new_key()
        self.authorities = {
            "ca": self.authority,
            "front-proxy-ca": pki.new_authority("front-proxy-ca"),
            "etcd/ca": pki.new_authority("etcd-ca"),
        }
        self.nodes = [node_type(self, f"cp{n}", f"10.1.{number}.{10 + n}") for n in range(1, size + 1)]
        self._settings = settings
        self._balancer = Balancer(self.port, [(node.address, 6443) for node in self.nodes])

    def install(self) -> None:
        _ip(f"link add {self.bridge} up type bridge")
        _ip(f"address add {self.address}/24 dev {self.bridge}")
        members = ",".join(f"{node.name}=https://{node.address}:2380" for node in self.nodes)
        settings = {
            "kind": "ClusterConfiguration",
            "kubernetesVersion": "v1.34.0",
            "controlPlaneEndpoint": f"{self.address}:{self.port}",
            "encryptionAlgorithm": "ECDSA-P256",
            "apiServer": {"certSANs": ["127.0.0.1", "api.example.test"]},
            "controllerManager": {
                "extraArgs": [
                    # The other controllers would only cost processor time.
                    {"name": "controllers", "value": "csrsigning,csrapproving"},
                    {"name": "flex-volume-plugin-dir", "value": "/var/lib/kubelet/volume-plugins"},
                ]
            },
            "etcd": {"local": {"extraArgs": [{"name": "initial-cluster", "value": members}]}},
            **self._settings,
        }
        for node in self.nodes:
            node.connect()
            node.power_on()
            node.install(settings)

    def start(self) -> None:
        for node in self.nodes:
            node.systemctl("restart")
        self.await_working()
        self.bind_admins()

    def expire_kubelet(self, node: Node) -> None:
        node.store(CLIENT_LINK, node.client_pair(days=EXPIRED).pem)

    def bind_admins(self) -> None:
        """`kubeadm init` does this for admin.conf, once the API server answers."""
        binding = {
            "metadata": {"name": "kubeadm:cluster-admins"},
            "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
            "subjects": [{"kind": "Group", "name": "kubeadm:cluster-admins"}],
        }
        self.exchange("POST", f"{RBAC}/clusterrolebindings", binding)

    def await_working(self, nodes: Sequence[PlaneNode] = ()) -> None:
        """Wait until the kubelets tell the cluster that their four pods are ready."""
        wanted = {f"{component}-{node.name}" for component in COMPONENTS for node in nodes or self.nodes}
        wait_until(lambda: wanted <= self._ready_pods(), what="the control plane's pods", timeout=300)

    def _ready_pods(self) -> set[str]:
        try:
            pods = self.call("GET", "/api/v1/namespaces/kube-system/pods")["items"]
        except (OSError, LabError):
            return set()
        return {pod["metadata"]["name"] for pod in pods if pod["status"].get("containerStatuses", [{}])[0].get("ready")}

    def stop(self) -> None:
        for node in self.nodes:
            node.shut_down()
        self._balancer.close()


@contextlib.contextmanager
def installed_plane(
    folder: Path, size: int = 1, node_type: type[PlaneNode] = PlaneNode, **settings: Any
) -> Iterator[tuple[Plane, Fleet]]:
    """The fleet has the plane's nodes, and takes workers."""
    with contextlib.ExitStack() as stack:
        plane = Plane(folder / "plane", size, node_type, **settings)
        stack.callback(plane.stop)
        plane.install()
        fleet = Fleet(plane, folder / "fleet")
        stack.callback(fleet.stop)
        fleet.nodes.update({node.name: node for node in plane.nodes})
        yield plane, fleet
