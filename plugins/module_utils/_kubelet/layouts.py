# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Where a kubelet keeps its files: by the operator's word, its flags and configuration, or its distribution."""

from __future__ import annotations

import glob
import os
from typing import Any, Callable, Mapping, NamedTuple

from .._node.files import FileProblem
from .configuration import misspelt_switches, read_configuration
from .documents import read_document, section, text
from .flags import UNIT_FOLDERS, Flags, flags_in_container, read_flags

DEFAULT_CERT_DIR = "/var/lib/kubelet/pki"
_OPTIONS = {
    "kubeconfig": "kubelet_kubeconfig",
    "bootstrap-kubeconfig": "kubelet_bootstrap_kubeconfig",
    "cert-dir": "kubelet_cert_dir",
}


def _rancher(name: str) -> dict[str, str]:
    agent = f"/var/lib/rancher/{name}/agent"
    return {
        "kubeconfig": f"{agent}/kubelet.kubeconfig",
        "client-ca-file": f"{agent}/client-ca.crt",
        "tls-cert-file": f"{agent}/serving-kubelet.crt",
        "tls-private-key-file": f"{agent}/serving-kubelet.key",
    }


# The flags that each distribution gives its kubelet. kubeadm comes last: its kubeconfig is OpenShift's configuration.
_LAYOUTS = (
    ("k3s", _rancher("k3s")),
    ("rke2", _rancher("rke2")),
    (
        "eks",
        {
            "kubeconfig": "/var/lib/kubelet/kubeconfig",
            "config": "/etc/kubernetes/kubelet/config.json",
            "config-dir": "/etc/kubernetes/kubelet/config.json.d",
        },
    ),
    ("eks", {"kubeconfig": "/var/lib/kubelet/kubeconfig", "config": "/etc/kubernetes/kubelet/kubelet-config.json"}),
    (
        "openshift",
        {
            "kubeconfig": "/var/lib/kubelet/kubeconfig",
            "bootstrap-kubeconfig": "/etc/kubernetes/kubeconfig",
            "config": "/etc/kubernetes/kubelet.conf",
        },
    ),
    (
        "kubeadm",
        {
            "kubeconfig": "/etc/kubernetes/kubelet.conf",
            "bootstrap-kubeconfig": "/etc/kubernetes/bootstrap-kubelet.conf",
            "config": "/var/lib/kubelet/config.yaml",
        },
    ),
)
SEARCHED = [f"{UNIT_FOLDERS[0]}/kubelet.service", *sorted({flags["kubeconfig"] for dummy, flags in _LAYOUTS})]


class Setup(NamedTuple):
    distribution: str | None
    source: str  # process, the path of a unit whose kubelet is down, layout, or options
    kubeconfig: str
    bootstrap: str | None
    cert_dir: str
    hostname_override: str | None
    client_ca: str | None
    rotates_client: bool
    requests_serving: bool
    serving_files: tuple[str, str] | None
    control_plane: bool
    has_static_pods: bool
    # Keys of the configuration that the kubelet ignores for their letter case.
    misspelt: list[str]
    # The running kubelet's folder in /proc, and its environment or that of its unit.
    process: str | None
    environment: dict[str, str]
    problem: FileProblem | None

    def link(self, kind: str) -> str:
        """The link to the current pair of a kind, client or serving."""
        return self.prefix(kind) + "current.pem"

    def prefix(self, kind: str) -> str:
        """How the paths of a kind's pairs begin. A date and .pem follow."""
        return os.path.join(self.cert_dir, "kubelet-server-" if kind == "serving" else "kubelet-client-")

    def locate(self, path: str) -> str:
        """Where this host has a file of the certificate folder that the kubelet knows as `path`.

        A kubelet in a container has other names for its folders. Its flags are then out of sight too.
        """
        here = os.path.join(self.cert_dir, os.path.basename(path))
        elsewhere = self.source == "options" and not os.path.isdir(os.path.dirname(path))
        return here if elsewhere and (os.path.lexists(here) or here == self.link("client")) else path


def find_setup(params: Mapping[str, Any]) -> Setup | None:
    """`params` has the options of `arguments.ARGUMENT_SPEC`."""
    given = {
        flag: params[option] and os.path.abspath(os.path.expanduser(params[option]))
        for flag, option in _OPTIONS.items()
    }
    kubeconfig = given["kubeconfig"]
    found = read_flags(kubeconfig)
    flags, source = found.values, found.source
    if "kubeconfig" in flags:
        wanted = flags["kubeconfig"]
        distribution = _layout(lambda layout: layout["kubeconfig"] == wanted)[0]
    else:
        distribution, flags = _layout(lambda layout: kubeconfig in (None, layout["kubeconfig"]))
        source = "layout" if flags else "options"
    flags = {**flags, **{flag: path for flag, path in given.items() if path}}
    if "kubeconfig" not in flags:
        return None
    if source == "options":
        # With nothing but the operator's paths to go by, the configuration may be where kubeadm has it: beside pki.
        beside = os.path.join(os.path.dirname(flags.get("cert-dir", DEFAULT_CERT_DIR)), "config.yaml")
        found = flags_in_container(flags["kubeconfig"])
        flags = {"config": beside, **found.values, **flags}
    for guess in ("config", "config-dir") if source in ("layout", "options") else ():
        if not _may_exist(flags.get(guess, "")):
            flags.pop(guess, None)
    return _setup(distribution, found._replace(values=flags, source=source))


def _layout(fits: Callable[[Mapping[str, str]], bool]) -> tuple[str | None, dict[str, str]]:
    for name, layout in _LAYOUTS:
        if fits(layout) and _is_present(name, layout):
            return name, layout
    return None, {}


def _is_present(name: str, layout: Mapping[str, str]) -> bool:
    if name == "openshift":
        try:
            return read_document(layout["config"]).get("kind") == "KubeletConfiguration"
        except FileProblem:
            return _may_exist(layout["kubeconfig"]) and os.path.exists(layout["config"])
    if name == "eks":
        return os.path.exists(layout["config"])
    return any(_may_exist(layout[flag]) for flag in ("kubeconfig", "bootstrap-kubeconfig") if flag in layout)


def _may_exist(path: str) -> bool:
    """A folder that this login may not enter hides an agent; it does not show that there is none."""
    try:
        os.lstat(path)
    except OSError as error:
        return isinstance(error, PermissionError) and os.path.isdir(os.path.dirname(path))
    return True


def _setup(distribution: str | None, found: Flags) -> Setup:
    flags = found.values
    config: dict[str, Any] = {}
    problem = None
    try:
        config = read_configuration(flags.get("config"), flags.get("config-dir"))
    except FileProblem as error:
        problem = error

    def path_of(flag: str, holder: dict[str, Any], key: str) -> str | None:
        configured = text(holder, key) and os.path.join(os.path.dirname(flags.get("config", "/")), holder[key])
        return flags.get(flag) or configured or None

    def switch(flag: str, key: str, link: str) -> bool:
        if flag in flags:
            return flags[flag].lower() in ("1", "t", "true")
        return config.get(key) is True if config else os.path.lexists(os.path.join(cert_dir, link))

    cert_dir = os.path.normpath(flags.get("cert-dir") or DEFAULT_CERT_DIR)
    serving = (
        path_of("tls-cert-file", config, "tlsCertFile"),
        path_of("tls-private-key-file", config, "tlsPrivateKeyFile"),
    )
    manifests = glob.escape(text(config, "staticPodPath") or "/etc/kubernetes/manifests")
    return Setup(
        distribution=distribution,
        source=found.source or "options",
        kubeconfig=flags["kubeconfig"],
        bootstrap=flags.get("bootstrap-kubeconfig") or None,
        cert_dir=cert_dir,
        hostname_override=flags.get("hostname-override", "").strip().lower() or None,
        client_ca=path_of("client-ca-file", section(config, "authentication", "x509"), "clientCAFile"),
        rotates_client=switch("rotate-certificates", "rotateCertificates", "kubelet-client-current.pem"),
        requests_serving=switch("rotate-server-certificates", "serverTLSBootstrap", "kubelet-server-current.pem"),
        serving_files=(serving[0], serving[1]) if serving[0] and serving[1] else None,
        control_plane=bool(glob.glob(os.path.join(manifests, "kube-apiserver*"))),
        has_static_pods=bool(glob.glob(os.path.join(manifests, "*"))),
        misspelt=misspelt_switches(config),
        process=found.process,
        environment=found.environment,
        problem=problem,
    )
