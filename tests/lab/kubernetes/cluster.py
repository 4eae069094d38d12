# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""etcd, the API server and the controller manager's certificate controllers."""

from __future__ import annotations

import base64
import contextlib
import http.client
import json
import secrets
import ssl
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.x509.oid import ExtendedKeyUsageOID

from ..playbooks import ROOT
from ..processes import Daemon, LabError, free_port, listens, wait_until
from . import pki

BIN = ROOT / ".tools" / "kubernetes" / "bin"
REQUESTS = "/apis/certificates.k8s.io/v1/certificatesigningrequests"
LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
DENIALS = "/api/v1/namespaces/kube-system/configmaps/nodecert-denials"
RBAC = "/apis/rbac.authorization.k8s.io/v1"
SERVING = "kubernetes.io/kubelet-serving"
CLIENT = "kubernetes.io/kube-apiserver-client-kubelet"
OPENSHIFT, CLUSTER_API = "machine.openshift.io", "cluster.x-k8s.io"
MACHINE_NAMESPACE = "openshift-machine-api"
# A client that asks for one of these names gets a certificate of that shape from the API server.
ODD_SERVER_NAMES: dict[str, dict[str, Any]] = {
    "no-alt-name": {"alt_names": [], "purpose": ExtendedKeyUsageOID.SERVER_AUTH},
    "client-only": {"purpose": ExtendedKeyUsageOID.CLIENT_AUTH},
    "expired": {"days": (-400, -35)},
    "not-yet-valid": {"days": (2, 365)},
    "rsa-1024": {"key": rsa.generate_private_key(65537, 1024)},
    "sha1": {},
}


def encoded(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def embedded(pair: pki.Pair) -> dict[str, str]:
    return {"client-certificate-data": encoded(pair.certificate_pem), "client-key-data": encoded(pki.key_pem(pair.key))}


class Cluster:
    """Like kubeadm's control plane without its bindings, so the stock approver passes only what an admin submits."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.port, self.etcd_port = free_port(), free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.authority = pki.new_authority()
        self.admin = pki.issue(self.authority, "admin", organisations=["system:masters"])
        self.bootstrap_token = f"{secrets.token_hex(3)}.{secrets.token_hex(8)}"
        self.ca_file = self._write("ca.crt", self.authority.certificate_pem)
        self.kubeconfig = self.write_kubeconfig("admin", embedded(self.admin))
        self._tls = ssl.create_default_context(cafile=self.ca_file)
        self._tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
        self._tls.load_cert_chain(self._write("admin.pem", self.admin.pem))
        self._daemons: dict[str, Daemon] = {}
        self._machine_groups: set[str] = set()

    def _write(self, name: str, text: str) -> Path:
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)
        return self.folder / name

    def _spawn(self, program: str, *words: str, **flags: object) -> Daemon:
        if not (BIN / program).exists():
            raise LabError(f"{BIN / program} is missing. `make test` installs it.")
        argv = [f"--{name.replace('_', '-')}={value}" for name, value in flags.items()]
        self._daemons[program] = Daemon([BIN / program, *argv, *words], log=self.folder / f"{program}.log")
        return self._daemons[program]

    def start(self) -> None:
        etcd, peers = (f"http://127.0.0.1:{port}" for port in (self.etcd_port, free_port()))
        self._spawn(
            "etcd",
            data_dir=self.folder / "etcd",
            listen_client_urls=etcd,
            advertise_client_urls=etcd,
            listen_peer_urls=peers,
            initial_advertise_peer_urls=peers,
            initial_cluster=f"default={peers}",
            unsafe_no_fsync="true",
        ).await_ready(lambda: listens(self.etcd_port), what="etcd")
        serving = pki.issue(self.authority, "kube-apiserver", organisations=[], alt_names=["127.0.0.1", "kubernetes"])
        serving_file = self._write("apiserver.pem", serving.pem)
        account_key = self._write("accounts.key", pki.key_pem(pki.new_key()))
        self._spawn(
            "kube-apiserver",
            *map(self._odd_server_flag, ODD_SERVER_NAMES),
            etcd_servers=etcd,
            bind_address="127.0.0.1",
            advertise_address="127.0.0.1",
            secure_port=self.port,
            endpoint_reconciler_type="none",
            service_cluster_ip_range="10.96.0.0/24",
            tls_cert_file=serving_file,
            tls_private_key_file=serving_file,
            client_ca_file=self.ca_file,
            service_account_issuer=self.url,
            service_account_key_file=account_key,
            service_account_signing_key_file=account_key,
            authorization_mode="Node,RBAC",
            enable_admission_plugins="NodeRestriction",
            enable_bootstrap_token_auth="true",
        ).await_ready(lambda: self._answers("/readyz"), what="kube-apiserver")
        self.start_signer()
        self._admit_bootstrap_token()

    def _odd_server_flag(self, name: str) -> str:
        pair = pki.issue(self.authority, name, **{"alt_names": [name], **ODD_SERVER_NAMES[name]})
        cert = pair.certificate_pem
        if name == "sha1":  # cryptography no longer signs with it.
            signer = self._write("sha1-signer.pem", self.authority.pem)
            command = ["openssl", "x509", "-req", "-sha1", "-copy_extensions=copy", "-set_serial=1", f"-CA={signer}"]
            request = pki.request_pem(name, alt_names=[name], key=pair.key)
            cert = subprocess.run(command, input=request, text=True, capture_output=True, check=True).stdout
        file = self._write(f"{name}.pem", cert + pki.key_pem(pair.key))
        return f"--tls-sni-cert-key={file},{file}:{name}"

    def start_signer(self, **flags: object) -> None:
        signer = self._spawn(
            "kube-controller-manager",
            kubeconfig=self.kubeconfig,
            secure_port=0,
            leader_elect="false",
            controllers="csrsigning,csrapproving,csrcleaner",
            **(flags if any("cert_file" in flag for flag in flags) else {**self.signing_files(), **flags}),
        )
        earlier = len(signer.log.read_text())
        signer.await_ready(lambda: "Caches are synced" in signer.log.read_text()[earlier:], what="the signer")

    def signing_files(self, authority: pki.Pair | None = None, signer: str = "") -> dict[str, object]:
        """The controller manager's flags for all its signers, or for one such as kubelet_serving."""
        pair, prefix = authority or self.authority, "_".join(filter(None, ("cluster_signing", signer)))
        return {
            f"{prefix}_cert_file": self._write(f"{prefix}.crt", pair.certificate_pem),
            f"{prefix}_key_file": self._write(f"{prefix}.key", pki.key_pem(pair.key)),
        }

    def stop_signer(self) -> None:
        self._daemons.pop("kube-controller-manager").kill()

    def stop(self) -> None:
        while self._daemons:
            self._daemons.popitem()[1].kill()

    def _admit_bootstrap_token(self) -> None:
        name, secret = self.bootstrap_token.split(".")
        token = {
            "metadata": {"name": f"bootstrap-token-{name}"},
            "type": "bootstrap.kubernetes.io/token",
            "stringData": {"token-id": name, "token-secret": secret, "usage-bootstrap-authentication": "true"},
        }
        self.call("POST", "/api/v1/namespaces/kube-system/secrets", token)
        binding = {
            "metadata": {"name": "kubelet-bootstrap"},
            "roleRef": {"kind": "ClusterRole", "name": "system:node-bootstrapper"},
            "subjects": [{"kind": "Group", "name": "system:bootstrappers"}],
        }
        self.call("POST", f"{RBAC}/clusterrolebindings", binding)

    def exchange(self, method: str, path: str, body: object, *, user: str = "", group: str = "") -> tuple[int, str]:
        """One request as the administrator, or as the user whom the administrator impersonates."""
        headers = {"Content-Type": "application/merge-patch+json" if method == "PATCH" else "application/json"}
        headers.update({"Impersonate-User": user, "Impersonate-Group": group} if user else {})
        with contextlib.closing(http.client.HTTPSConnection("127.0.0.1", self.port, context=self._tls)) as connection:
            connection.request(method, path, None if body is None else json.dumps(body), headers)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def call(self, method: str, path: str, body: object = None, **login: str) -> Any:
        status, text = self.exchange(method, path, body, **login)
        if status >= 300:
            raise LabError(f"{method} {path} answered {status}: {text}")
        return json.loads(text) if text.startswith("{") else text

    def _answers(self, path: str) -> bool:
        try:
            self.call("GET", path)
        except (OSError, LabError):
            return False
        return True

    def kubeconfig_text(self, user: Mapping[str, Any], cluster: Mapping[str, Any] | None = None) -> str:
        trust = {"certificate-authority-data": encoded(self.authority.certificate_pem)} if cluster is None else cluster
        return yaml.safe_dump(
            {
                "apiVersion": "v1",
                "kind": "Config",
                "clusters": [{"name": "lab", "cluster": {"server": self.url, **trust}}],
                "users": [{"name": "lab", "user": dict(user)}],
                "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "lab"}}],
                "current-context": "lab",
            }
        )

    def write_kubeconfig(self, name: str, user: Mapping[str, Any], cluster: Mapping[str, Any] | None = None) -> Path:
        return self._write(f"{name}.kubeconfig", self.kubeconfig_text(user, cluster))

    def login_with(self, name: str, rules: Sequence[Mapping[str, Any]]) -> Path:
        """A kubeconfig whose user may do only this."""
        self.call("POST", f"{RBAC}/clusterroles", {"metadata": {"name": name}, "rules": rules})
        binding = {"roleRef": {"kind": "ClusterRole", "name": name}, "subjects": [{"kind": "User", "name": name}]}
        self.call("POST", f"{RBAC}/clusterrolebindings", {"metadata": {"name": name}, **binding})
        return self.write_kubeconfig(name, embedded(pki.issue(self.authority, name, organisations=[])))

    def account_token(self, name: str, namespace: str = "kube-system") -> str:
        return self.call("POST", f"/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token", {})["status"]["token"]

    def submit(self, request_pem: str, *, user: str, group: str = "system:nodes", signer: str = SERVING) -> str:
        usages = ["digital signature", "server auth" if signer == SERVING else "client auth"]
        spec = {"request": encoded(request_pem), "signerName": signer, "usages": usages}
        body = {"metadata": {"generateName": "csr-"}, "spec": spec}
        return self.call("POST", REQUESTS, body, user=user, group=group)["metadata"]["name"]

    def ask_as_node(self, node: str, *alt_names: pki.AltName) -> str:
        """Submit what the node's kubelet would: a serving request if there are alt names, else a client renewal."""
        user = f"system:node:{node}"
        return self.submit(
            pki.request_pem(user, alt_names=alt_names), user=user, signer=SERVING if alt_names else CLIENT
        )

    def ask_with_token(self, node: str) -> str:
        request = pki.request_pem(f"system:node:{node}")
        return self.submit(request, user="system:bootstrap:abcdef", group="system:bootstrappers", signer=CLIENT)

    def decide(self, name: str, decision: str = "Approved") -> None:
        conditions = [{"type": decision, "status": "True", "reason": "ByHand"}]
        self.call("PATCH", f"{REQUESTS}/{name}/approval", {"status": {"conditions": conditions}})

    def issue(self, name: str) -> None:
        self.decide(name)
        wait_until(lambda: self.state(name) == "Issued", what=f"{name} to be issued")

    def state(self, name: str) -> str:
        status = self.call("GET", f"{REQUESTS}/{name}")["status"]
        return "Issued" if "certificate" in status else status.get("conditions", [{"type": "Pending"}])[-1]["type"]

    def pending(self, node: str) -> list[str]:
        """The undecided requests that a node made with its own certificate."""
        return [
            item["metadata"]["name"]
            for item in self.call("GET", REQUESTS)["items"]
            if item["spec"]["username"] == f"system:node:{node}" and not item["status"]
        ]

    def forget(self) -> None:
        """Delete every request, Node and Machine. A kubelet that starts may ask for the addresses of an old Node."""
        self.call("DELETE", REQUESTS)
        self.call("DELETE", "/api/v1/nodes")
        self.call("DELETE", LEASES)
        self.exchange("DELETE", DENIALS, None)
        for group in self._machine_groups:
            for machine in self.call("GET", f"/apis/{group}/v1beta1/machines")["items"]:
                place = machine["metadata"]
                self.call("DELETE", f"/apis/{group}/v1beta1/namespaces/{place['namespace']}/machines/{place['name']}")

    def kubectl(self, *arguments: str | Path) -> None:
        options = [f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.folder / 'kubectl'}"]
        subprocess.run([BIN / "kubectl", *options, *arguments], check=True, stdout=subprocess.DEVNULL)

    def set_machine(
        self,
        node: str,
        addresses: Sequence[str],
        *,
        group: str = OPENSHIFT,
        namespace: str = MACHINE_NAMESPACE,
        has_joined: bool = True,
    ) -> None:
        machines = f"/apis/{group}/v1beta1/namespaces/{namespace}/machines"
        if group not in self._machine_groups:
            self._define_machines(group)
        if not self._answers(f"/api/v1/namespaces/{namespace}"):
            self.call("POST", "/api/v1/namespaces", {"metadata": {"name": namespace}})
        status = {"nodeRef": {"name": node} if has_joined else None, "addresses": typed_addresses(addresses)}
        if self._answers(f"{machines}/{node}"):
            self.call("PATCH", f"{machines}/{node}", {"status": status})
        else:
            machine = {"apiVersion": f"{group}/v1beta1", "kind": "Machine", "metadata": {"name": node}}
            self.call("POST", machines, {**machine, "status": status})

    def _define_machines(self, group: str) -> None:
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        spec = {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": "Machine", "plural": "machines"},
            "versions": [{"name": "v1beta1", "served": True, "storage": True, "schema": schema}],
        }
        definition = {"metadata": {"name": f"machines.{group}"}, "spec": spec}
        self.call("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition)
        wait_until(lambda: self._answers(f"/apis/{group}/v1beta1/machines"), what=f"the Machines of {group}")
        self._machine_groups.add(group)


def typed_addresses(addresses: Sequence[str]) -> list[dict[str, str]]:
    return [
        {"type": "InternalIP" if ":" in address or address[0].isdigit() else "Hostname", "address": address}
        for address in addresses
    ]


@contextlib.contextmanager
def running_cluster(folder: Path) -> Iterator[Cluster]:
    cluster = Cluster(folder)
    try:
        cluster.start()
        yield cluster
    finally:
        cluster.stop()
