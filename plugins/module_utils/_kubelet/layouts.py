# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Find a kubelet's files: from the module's options, its flags, or its distribution's layout."""

from __future__ import annotations

import glob
import os
from contextlib import suppress
from typing import Any, Mapping, NamedTuple

from .._node.files import FileProblem
from .configuration import (
    configuration_files,
    feature_gates,
    is_enabled,
    is_true,
    misspelt_switches,
    read_configuration,
)
from .documents import read_document, section, text
from .flags import UNIT_FOLDERS, Flags, flags_in_container, read_flags

DEFAULT_CERT_DIR = "/var/lib/kubelet/pki"
_DEFAULT_ROOT_DIR = "/var/lib/kubelet"
_DEFAULT_PORT = 10250
_CONTAINERD, _DOCKERSHIM = "/run/containerd/containerd.sock", "/var/run/dockershim.sock"
# Up to Kubernetes 1.26, the kubelet asks these clouds for its node's name.
_NAMING_CLOUDS = ("aws", "openstack")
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


# Each distribution gives its kubelet these flags. kubeadm comes last, because OpenShift has its
# configuration at the path of kubeadm's kubeconfig.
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
    (
        "eks",
        {
            "kubeconfig": "/var/lib/kubelet/kubeconfig",
            "config": "/etc/kubernetes/kubelet/kubelet-config.json",
        },
    ),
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
_USUAL_KUBECONFIGS = {flags["kubeconfig"] for dummy, flags in _LAYOUTS}
SEARCHED = [f"{UNIT_FOLDERS[0]}/kubelet.service", *sorted(_USUAL_KUBECONFIGS)]


class Setup(NamedTuple):
    distribution: str | None
    # The source is process, layout, options, or the path of a unit whose kubelet is down.
    source: str
    kubeconfig: str
    bootstrap: str | None
    cert_dir: str
    root_dir: str
    hostname_override: str | None
    # Whether k3s, RKE2 or a cloud gives the node its name, which then only its certificate shows.
    is_named_from_outside: bool
    # The kubelet listens on this address and port.
    listens: tuple[str, str]
    client_ca: str | None
    # Whether it has neither a client CA nor anonymous access, so that the API server cannot call it.
    refuses_clients: bool
    # Whether the gate AllowDNSOnlyNodeCSR is on.
    asks_without_ip: bool
    # Whether failSwapOn is in force.
    refuses_swap: bool
    rotates_client: bool
    requests_serving: bool
    serving_files: tuple[str, str] | None
    # This is the folder of the static pods.
    manifests: str
    # The kubelet reaches its container runtime at this URL.
    runtime_endpoint: str
    control_plane: bool
    has_static_pods: bool
    # The kubelet ignores these keys of its configuration for their letter case.
    misspelt: list[str]
    config_files: list[str]
    # This is the folder of the configuration's drop-ins.
    config_folder: str | None
    # This is the running kubelet's folder in /proc.
    process: str | None
    # This is the environment of that process, or else of the unit.
    environment: dict[str, str]
    problem: FileProblem | None

    def link(self, kind: str) -> str:
        """Return the link to the current pair of a kind, client or serving."""
        return self.prefix(kind) + "current.pem"

    def prefix(self, kind: str) -> str:
        """Return how the paths of a kind's pairs begin. A date and .pem follow."""
        name = "kubelet-server-" if kind == "serving" else "kubelet-client-"
        return os.path.join(self.cert_dir, name)

    @property
    def self_signed_files(self) -> tuple[str, str]:
        """Without serverTLSBootstrap or tlsCertFile, the kubelet makes this pair where both files are missing."""
        return os.path.join(self.cert_dir, "kubelet.crt"), os.path.join(self.cert_dir, "kubelet.key")

    def locate(self, path: str) -> str:
        """Return where this host has the certificate file that the kubelet knows as `path`.

        A kubelet in a container has other names for its folders. Only the options can lead to one.
        """
        if self.source != "options" or os.path.isdir(os.path.dirname(path)):
            return path
        here = os.path.join(self.cert_dir, os.path.basename(path))
        if os.path.lexists(here) or here == self.link("client"):
            return here
        return path


def find_setup(params: Mapping[str, object]) -> Setup | None:
    """`params` has the options of `options.ARGUMENT_SPEC`."""
    given = {}
    for flag, option in _OPTIONS.items():
        if params[option]:
            given[flag] = os.path.abspath(os.path.expanduser(str(params[option])))
    setup = _find_setup(given)
    if setup and given and not setup.problem:
        return setup._replace(problem=_contradiction(setup))
    return setup


def _contradiction(setup: Setup) -> FileProblem | None:
    """An option that leads beside the running kubelet's files would have a repair change the wrong ones."""
    running = read_flags(setup.kubeconfig if setup.process else None)
    if not running.process:
        return None

    def is_its(own: str, ours: str) -> bool:
        with suppress(OSError):
            return os.path.samefile(f"{running.process}/root{os.path.realpath(own)}", ours)
        return os.path.realpath(own) == os.path.realpath(ours)

    kubeconfig, cert_dir = running.values["kubeconfig"], running.values.get("cert-dir") or DEFAULT_CERT_DIR
    has_kubeconfig, has_cert_dir = is_its(kubeconfig, setup.kubeconfig), is_its(cert_dir, setup.cert_dir)
    # With neither, they are those of another kubelet.
    if has_kubeconfig == has_cert_dir:
        return None
    if has_kubeconfig:
        message = f"nodecert_kubelet_cert_dir is {setup.cert_dir}, but the running kubelet uses {cert_dir}"
    else:
        message = f"nodecert_kubelet_kubeconfig is {setup.kubeconfig}, but the running kubelet uses {kubeconfig}"
    return FileProblem("invalid", message)


def _find_setup(given: dict[str, str]) -> Setup | None:
    kubeconfig = given.get("kubeconfig")
    found = read_flags(kubeconfig)
    if "kubeconfig" in found.values:
        distribution, dummy = _layout(found.values["kubeconfig"])
        return _setup(distribution, found._replace(values={**found.values, **given}))

    distribution, layout = _layout(kubeconfig)
    flags = {**layout, **given}
    if "kubeconfig" not in flags:
        return None
    if not layout:
        # Only the options are known. The configuration may be beside pki, where kubeadm has it.
        home = os.path.dirname(flags.get("cert-dir", DEFAULT_CERT_DIR))
        found = flags_in_container(flags["kubeconfig"])
        flags = {"config": os.path.join(home, "config.yaml"), **found.values, **flags}
    for guessed in ("config", "config-dir"):
        if not _may_exist(flags.get(guessed, "")):
            flags.pop(guessed, None)
    if layout:
        return _setup(distribution, found._replace(values=flags, source="layout"))
    return _seen_from_outside(_setup(distribution, found._replace(values=flags, source="options")))


def _seen_from_outside(setup: Setup) -> Setup:
    """A file that the configuration names is not missing if only the container has its folder."""

    def visible(path: str) -> str | None:
        located = setup.locate(path)
        return located if os.path.isdir(os.path.dirname(located)) else None

    client_ca = visible(setup.client_ca) if setup.client_ca else None
    serving_files = None
    if setup.serving_files:
        cert, key = map(visible, setup.serving_files)
        if cert and key:
            serving_files = (cert, key)
    return setup._replace(client_ca=client_ca, serving_files=serving_files)


def _layout(kubeconfig: str | None) -> tuple[str | None, dict[str, str]]:
    """Return the first installed distribution. With `kubeconfig`, it must have that path."""
    for name, layout in _LAYOUTS:
        if kubeconfig in (None, layout["kubeconfig"]) and _is_present(name, layout):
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
    if _may_exist(layout["kubeconfig"]):
        return True
    return "bootstrap-kubeconfig" in layout and _may_exist(layout["bootstrap-kubeconfig"])


def _may_exist(path: str) -> bool:
    """A folder that this login may not enter can hide a kubelet, so its files may exist."""
    try:
        os.lstat(path)
    except OSError as error:
        return isinstance(error, PermissionError) and os.path.isdir(os.path.dirname(path))
    return True


def _setup(distribution: str | None, found: Flags) -> Setup:
    flags = found.values
    config: dict[str, Any] = {}
    config_files = []
    problem = None
    try:
        config_files = configuration_files(flags.get("config"), flags.get("config-dir"))
        config = read_configuration(config_files)
    except FileProblem as error:
        problem = error
    cert_dir = os.path.normpath(flags.get("cert-dir") or DEFAULT_CERT_DIR)

    def path_of(flag: str, settings: dict[str, Any], key: str) -> str | None:
        if flags.get(flag):
            return flags[flag]
        if text(settings, key):
            return os.path.join(os.path.dirname(flags.get("config", "/")), settings[key])
        return None

    def is_on(flag: str, key: str, role: str) -> bool:
        if flag in flags:
            return is_true(flags[flag])
        if config:
            return is_enabled(config.get(key))
        # Without a configuration, the link that the setting would leave is the only sign of it.
        return os.path.lexists(os.path.join(cert_dir, f"kubelet-{role}-current.pem"))

    serving_cert = path_of("tls-cert-file", config, "tlsCertFile")
    serving_key = path_of("tls-private-key-file", config, "tlsPrivateKeyFile")
    client_ca = path_of("client-ca-file", section(config, "authentication", "x509"), "clientCAFile")
    # Anonymous access is on by default only for a kubelet without a configuration file.
    allows_anonymous = is_enabled(section(config, "authentication", "anonymous").get("enabled", not config))
    if "anonymous-auth" in flags:
        allows_anonymous = is_true(flags["anonymous-auth"])
    refuses_swap = config.get("failSwapOn") is None or is_enabled(config["failSwapOn"])
    if "fail-swap-on" in flags:
        refuses_swap = is_true(flags["fail-swap-on"])
    gates = feature_gates(config, flags.get("feature-gates", ""))
    requests_serving = is_on("rotate-server-certificates", "serverTLSBootstrap", "server")
    if bool(serving_cert) != bool(serving_key):
        problem = FileProblem("invalid", "The kubelet needs both tlsCertFile and tlsPrivateKeyFile, and has only one")
    elif requests_serving and gates.get("RotateKubeletServerCertificate") is False:
        message = "serverTLSBootstrap needs the feature gate RotateKubeletServerCertificate, which is turned off"
        problem = FileProblem("invalid", message)
    address = flags.get("address") or text(config, "address") or "0.0.0.0"
    manifests = os.path.normpath(path_of("pod-manifest-path", config, "staticPodPath") or "/etc/kubernetes/manifests")
    return Setup(
        distribution=distribution,
        source=found.source or "options",
        kubeconfig=flags["kubeconfig"],
        bootstrap=flags.get("bootstrap-kubeconfig") or None,
        cert_dir=cert_dir,
        root_dir=flags.get("root-dir") or _DEFAULT_ROOT_DIR,
        hostname_override=flags.get("hostname-override", "").strip().lower() or None,
        is_named_from_outside=distribution in ("k3s", "rke2") or flags.get("cloud-provider") in _NAMING_CLOUDS,
        listens=(address, str(flags.get("port") or config.get("port") or _DEFAULT_PORT)),
        client_ca=client_ca,
        refuses_clients=not client_ca and not allows_anonymous,
        asks_without_ip=gates.get("AllowDNSOnlyNodeCSR", False),
        refuses_swap=refuses_swap,
        rotates_client=is_on("rotate-certificates", "rotateCertificates", "client"),
        requests_serving=requests_serving,
        serving_files=(serving_cert, serving_key) if serving_cert and serving_key else None,
        manifests=manifests,
        runtime_endpoint=_runtime_endpoint(
            flags.get("container-runtime-endpoint") or text(config, "containerRuntimeEndpoint")
        ),
        control_plane=bool(glob.glob(os.path.join(glob.escape(manifests), "kube-apiserver*")))
        or has_control_plane_files(manifests),
        has_static_pods=bool(glob.glob(os.path.join(glob.escape(manifests), "*"))),
        misspelt=misspelt_switches(config),
        config_files=config_files,
        config_folder=flags.get("config-dir"),
        process=found.process,
        environment=found.environment,
        problem=problem,
    )


def _runtime_endpoint(configured: str) -> str:
    """Up to Kubernetes 1.23, the default is a socket that the kubelet itself serves."""
    endpoint = configured or (_DOCKERSHIM if os.path.exists(_DOCKERSHIM) else _CONTAINERD)
    return f"unix://{endpoint}" if endpoint.startswith("/") else endpoint


def has_control_plane_files(manifests: str) -> bool:
    """Whether kubeadm has made a control plane here. Its manifests may have been moved out, to restart their pods."""
    names = ("controller-manager.conf", "pki/apiserver-kubelet-client.crt")
    return all(os.path.lexists(os.path.join(os.path.dirname(manifests), name)) for name in names)
