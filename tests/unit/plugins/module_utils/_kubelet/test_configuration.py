# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A kubelet's flags, configuration and kubeconfig, as distributions and people write them."""

from __future__ import annotations

import json

import pytest
import yaml
from ansible_collections.nodecert.enrolment.plugins.module_utils._kubelet import flags, layouts, probe
from ansible_collections.nodecert.enrolment.plugins.module_utils._kubelet.api_server import Login
from ansible_collections.nodecert.enrolment.plugins.module_utils._kubelet.kubeconfig import Kubeconfig
from ansible_collections.nodecert.enrolment.plugins.module_utils._node.files import FileProblem
from ansible_collections.nodecert.enrolment.plugins.module_utils._node.https import Reply

KUBECONFIG = {
    "apiVersion": "v1",
    "kind": "Config",
    "clusters": [
        {"name": "old", "cluster": {"server": "https://old.example.test"}},
        {"name": "new", "cluster": {"server": "https://[fd00::1]:6443/k8s", "certificate-authority": "pki/ca.crt"}},
    ],
    "contexts": [{"name": "here", "context": {"cluster": "new", "user": "node"}}],
    "current-context": "here",
    "users": [{"name": "node", "user": {"client-certificate-data": "Y2VydA==", "client-key-data": "a2V5"}}],
}


def test_unit_is_expanded_as_systemd_does_and_only_known_flags_are_kept(tmp_path):
    (tmp_path / "env").write_text('# comment\nARGS="--cert-dir /pki --rotate-certificates --token=secret"\nNODE=Web\n')
    unit = f"""
        ExecStart=/usr/bin/kubelet --config=/replaced
        Environment="ARGS=--cert-dir=/overridden" "OTHER=--kubeconfig=/kubeconfig"
        EnvironmentFile=-{tmp_path}/absent
        EnvironmentFile={tmp_path}/env
        ExecStart=
        ExecStart=/usr/local/bin/wrapper /usr/bin/kubelet $OTHER $ARGS $UNSET \\
            # --bootstrap-kubeconfig=/commented \\
            --hostname_override=${{NODE}}
    """
    assert flags.parse_flags(flags.read_unit(unit)[0]) == {
        "kubeconfig": "/kubeconfig",
        "cert-dir": "/pki",
        "rotate-certificates": "true",
        "hostname-override": "Web",
    }


def test_flags_beat_drop_ins_which_beat_the_configuration(tmp_path, monkeypatch):
    kind = "kind: KubeletConfiguration\n"
    (tmp_path / "config").write_text(f"{kind}rotateCertificates: true\ntlsCertFile: a.crt\ntlsPrivateKeyFile: /a.key\n")
    (tmp_path / "10.conf").write_text(f"{kind}serverTLSBootstrap: true\n")
    given = {
        "kubeconfig": "/k",
        "config": f"{tmp_path}/config",
        "config-dir": str(tmp_path),
        "rotate-certificates": "false",
    }
    monkeypatch.setattr(layouts, "read_flags", lambda kubeconfig: flags.Flags(given, "process", {}))
    options = {"kubelet_kubeconfig": None, "kubelet_bootstrap_kubeconfig": None, "kubelet_cert_dir": "/pki/"}
    setup = layouts.find_setup(options)
    assert (setup.rotates_client, setup.requests_serving, setup.problem) == (False, True, None)
    assert setup.serving_files == (f"{tmp_path}/a.crt", "/a.key")
    assert setup.link("serving") == "/pki/kubelet-server-current.pem"


@pytest.mark.parametrize("is_mounted", [True, False])
def test_file_that_only_a_container_has_is_not_judged(tmp_path, monkeypatch, is_mounted):
    config = {
        "kind": "KubeletConfiguration",
        "authentication": {"x509": {"clientCAFile": "/only-inside/ca.crt"}},
        "tlsCertFile": "/only-inside/serving.crt",
        "tlsPrivateKeyFile": "/only-inside/serving.key",
    }
    (tmp_path / "config.yaml").write_text(json.dumps(config))
    folder = tmp_path / "pki"
    folder.mkdir()
    files = [str(folder / name) for name in ("ca.crt", "serving.crt", "serving.key")]
    if is_mounted:
        for file in files:
            (folder / file).touch()
    monkeypatch.setattr(layouts, "read_flags", lambda kubeconfig: flags.Flags({}, None, {}))
    options = {"kubelet_kubeconfig": f"{tmp_path}/k", "kubelet_bootstrap_kubeconfig": None, "kubelet_cert_dir": folder}
    setup = layouts.find_setup(options)
    expected = (files[0], (files[1], files[2])) if is_mounted else (None, None)
    assert (setup.client_ca, setup.serving_files) == expected


@pytest.mark.parametrize(
    "write", [yaml.safe_dump, json.dumps, lambda value: yaml.safe_dump(value).replace("\n", "\r\n")]
)
def test_pointing_a_kubeconfig_at_the_link_drops_its_key_and_keeps_the_rest(tmp_path, write):
    (tmp_path / "kubeconfig").write_text(write(KUBECONFIG), newline="")
    config = Kubeconfig.read(f"{tmp_path}/kubeconfig")
    assert (config.server.hostname, config.credential()) == ("fd00::1", b"cert\nkey")
    assert config.file_of("certificate-authority") == f"{tmp_path}/pki/ca.crt"
    config.point_at("/pki/current.pem")
    user = {"client-certificate": "/pki/current.pem", "client-key": "/pki/current.pem"}
    assert yaml.safe_load(config.dump()) == {**KUBECONFIG, "users": [{"name": "node", "user": user}]}


@pytest.mark.parametrize(
    ("text", "state", "said"),
    [
        ("", "missing", "is empty"),
        ("\0\0\0", "missing", "is empty"),
        ("users: [{name: a}]", "invalid", "has no current context"),
        ("kind: KubeletConfiguration\n", "invalid", "is not a kubeconfig"),
        ("users:\n- user:\n    token: 's3cret\n", "invalid", "line"),
        ("users: !s3cret []\n", "unknown", "line 1"),
    ],
)
def test_unusable_kubeconfig_is_explained_without_quoting_it(tmp_path, text, state, said):
    (tmp_path / "kubeconfig").write_text(text)
    with pytest.raises(FileProblem, match=said) as raised:
        Kubeconfig.read(f"{tmp_path}/kubeconfig")
    assert (raised.value.state, "s3cret" in str(raised.value)) == (state, False)


class OldServer:
    """Answers as a version does that has no SelfSubjectReview."""

    def __init__(self, review_status):
        self.review_status = review_status

    def request(self, method, path, *more, **options):
        assert path.startswith("/k8s/apis/")
        if method == "POST" and self.review_status == 404:
            return Reply(404, b"404 page not found", None)
        return Reply(403, json.dumps({"message": 'forbidden: User "system:node:web" cannot do that'}).encode(), None)

    def close(self):
        pass


@pytest.mark.parametrize("review_status", [403, 404])
def test_old_server_names_the_user_in_its_refusal(review_status):
    assert Login(Kubeconfig("/k", KUBECONFIG), OldServer(review_status)).identity()["user"] == "system:node:web"


@pytest.mark.parametrize("below", ["", "/pki"])
def test_certificate_folder_behind_a_dead_link_is_not_taken_for_an_empty_one(tmp_path, below):
    (tmp_path / "kubeconfig").write_text(yaml.safe_dump(KUBECONFIG))
    (tmp_path / "kubelet").symlink_to(tmp_path / "unmounted")
    options = {
        "kubelet_kubeconfig": f"{tmp_path}/kubeconfig",
        "kubelet_bootstrap_kubeconfig": None,
        "kubelet_cert_dir": f"{tmp_path}/kubelet{below}",
    }
    config = probe.gather(options, authority=False, timeout=1)["config"]
    assert config["state"] == "invalid"
    assert config["problem"] == f"{tmp_path}/kubelet is a link to {tmp_path}/unmounted, which does not exist"


@pytest.mark.parametrize(
    ("flag", "setting", "endpoint"),
    [("", "unix:///a.sock", "unix:///a.sock"), ("/b.sock", "unix:///a.sock", "unix:///b.sock")],
)
def test_runtime_is_the_one_that_the_kubelet_uses(tmp_path, monkeypatch, flag, setting, endpoint):
    settings = f"containerRuntimeEndpoint: {setting}"
    assert (
        setup_with(tmp_path, monkeypatch, settings, "--container-runtime-endpoint", flag).runtime_endpoint == endpoint
    )


def setup_with(tmp_path, monkeypatch, settings, *words):
    (tmp_path / "config").write_text(f"kind: KubeletConfiguration\n{settings}\n")
    given = flags.parse_flags(["--kubeconfig=/none", f"--config={tmp_path}/config", *words])
    monkeypatch.setattr(layouts, "read_flags", lambda path: flags.Flags(given, "process", {}))
    return layouts.find_setup(dict.fromkeys(("kubelet_kubeconfig", "kubelet_bootstrap_kubeconfig", "kubelet_cert_dir")))


@pytest.mark.parametrize(("word", "is_on"), [("y", True), ("Y", True), ("yes", True), ("n", False)])
def test_switch_may_be_one_letter_as_in_go(tmp_path, monkeypatch, word, is_on):
    settings = f"serverTLSBootstrap: {word}\nfeatureGates: {{RotateKubeletServerCertificate: {word}}}"
    setup = setup_with(tmp_path, monkeypatch, settings)
    assert (setup.requests_serving, setup.problem) == (is_on, None)


@pytest.mark.parametrize("is_flag", [False, True])
def test_control_plane_is_found_in_the_folder_that_the_kubelet_reads(tmp_path, monkeypatch, is_flag):
    (tmp_path / "pods").mkdir()
    (tmp_path / "pods/kube-apiserver.yaml").touch()
    given = ("staticPodPath: /none", f"--pod-manifest-path={tmp_path}/pods") if is_flag else ("staticPodPath: pods",)
    assert setup_with(tmp_path, monkeypatch, *given).control_plane
