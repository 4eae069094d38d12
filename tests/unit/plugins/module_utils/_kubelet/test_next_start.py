# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What has changed under a running kubelet, and options that lead beside its files."""

from __future__ import annotations

import socket
import time

import pytest
from ansible_collections.nodecert.enrolment.plugins.module_utils._kubelet import flags, layouts, liveness, machine

HEADING = "Filename\tType\tSize\tUsed\tPriority\n"
SWAP = f"{HEADING}/swap.img file 1000 0 -2\n"


@pytest.fixture
def find(tmp_path, monkeypatch):
    """Find a kubelet that runs with these settings, in a working folder that has its files."""
    monkeypatch.chdir(tmp_path)

    def run(config="", environment=None, *, options=None, **more):
        (tmp_path / "config").write_text(f"kind: KubeletConfiguration\n{config}\n")
        values = {name: str(tmp_path / name) for name in ("config", "kubeconfig", "cert-dir", "root-dir")}
        values.update({name.replace("_", "-"): value for name, value in more.items()})
        running = flags.Flags(values, "process", environment or {}, "/proc/self")
        unseen = flags.Flags({}, None, {})
        monkeypatch.setattr(
            layouts, "read_flags", lambda path: running if path in (None, values["kubeconfig"]) else unseen
        )
        none = dict.fromkeys(("kubelet_kubeconfig", "kubelet_bootstrap_kubeconfig", "kubelet_cert_dir"))
        return layouts.find_setup({**none, **(options or {})})

    return run


@pytest.mark.parametrize(
    ("swaps", "config", "given", "is_problem"),
    [
        (SWAP, "", {}, True),
        (HEADING, "", {}, False),
        (SWAP, "failSwapOn: false", {}, False),
        (SWAP, "failSwapOn: true", {"fail_swap_on": "false"}, False),
        (SWAP, "failSwapOn: false", {"fail_swap_on": "true"}, True),
    ],
)
def test_swap_is_a_problem_unless_the_kubelet_allows_it(find, tmp_path, monkeypatch, swaps, config, given, is_problem):
    (tmp_path / "swaps").write_text(swaps)
    monkeypatch.setattr(machine, "_SWAPS", tmp_path / "swaps")
    setup = find(config, container_runtime_endpoint="tcp://127.0.0.1:1", **given)
    assert bool(machine.start_problems(setup)) == is_problem


def test_runtime_must_listen(find, tmp_path, monkeypatch):
    # A socket's path is short, and the scratch folder's may not be.
    monkeypatch.setattr(machine.os.path, "realpath", lambda path: f"/../cwd/{path}")
    setup = find("failSwapOn: false", container_runtime_endpoint="unix://cri.sock")
    dead = ["no container runtime listens at cri.sock."]
    assert machine.start_problems(setup) == dead
    with socket.socket(socket.AF_UNIX) as runtime:
        runtime.bind("cri.sock")
        runtime.listen()
        assert machine.start_problems(setup) == []
    assert machine.start_problems(setup) == dead


@pytest.mark.parametrize(("content", "is_problem"), [("", True), ('{"policyName":', True), ('{"checksum":1}', False)])
def test_checkpoint_must_be_whole(find, tmp_path, content, is_problem):
    (tmp_path / "root-dir").mkdir()
    (tmp_path / "root-dir/cpu_manager_state").write_text(content)
    setup = find("failSwapOn: false", container_runtime_endpoint="tcp://127.0.0.1:1")
    assert bool(machine.start_problems(setup)) == is_problem


@pytest.mark.parametrize(("removed", "named"), [(None, None), ("flags.env", "flags.env"), ("d/a.conf", "d")])
def test_removed_file_counts_as_a_change(find, tmp_path, monkeypatch, removed, named):
    (tmp_path / "kubelet.service").write_text(f"EnvironmentFile=-{tmp_path}/flags.env\nExecStart=kubelet $ARGS $MORE\n")
    (tmp_path / "flags.env").write_text("ARGS=--v=2\n")
    (tmp_path / "d").mkdir()
    (tmp_path / "d/a.conf").write_text("kind: KubeletConfiguration\n")
    monkeypatch.setattr(flags, "UNIT_FOLDERS", [str(tmp_path)])
    for module in (flags, liveness):
        monkeypatch.setattr(module, "DROP_IN_FOLDERS", [])
    setup = find(environment={"ARGS": "--v=2"}, config_dir=f"{tmp_path}/d")
    started = liveness.uptime()
    monkeypatch.setattr(liveness, "process_start", lambda folder: started)
    if removed:
        time.sleep(0.1)
        (tmp_path / removed).unlink()
    assert liveness.changed_files(setup) == ([f"{tmp_path}/{named}"] if named else [])


@pytest.mark.parametrize(
    ("kubeconfig", "cert_dir", "blamed"),
    [
        ("admin.conf", "cert-dir", "nodecert_kubelet_kubeconfig"),
        (None, "pky", "nodecert_kubelet_cert_dir"),
        ("kubeconfig", "cert-dir", None),
        ("link", "cert-dir", None),
        ("another-kubelets", "another-kubelets-pki", None),
    ],
)
def test_option_must_not_lead_beside_the_running_kubelets_files(find, tmp_path, kubeconfig, cert_dir, blamed):
    (tmp_path / "kubeconfig").touch()
    (tmp_path / "link").symlink_to("kubeconfig")
    problem = find(options={"kubelet_kubeconfig": kubeconfig, "kubelet_cert_dir": cert_dir}).problem
    assert (problem and str(problem).split()[0]) == blamed
