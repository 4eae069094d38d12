# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Each way to install gives a collection that works by name."""

from __future__ import annotations

import contextlib
import tarfile

import pytest
from lab.processes import free_port
from lab.puppet.faults import RECIPES
from lab.puppet.faults.site import Site
from lab.puppet.stand_in import StandInCa


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with StandInCa(tmp_path_factory.mktemp("ca")) as ca, Site(tmp_path_factory.mktemp("site"), ca) as place:
        yield place


@pytest.fixture(scope="module")
def rebuilt(site):
    return site.broken("web1", RECIPES["rebuilt"])


@contextlib.contextmanager
def without(installation, package):
    (folder,) = installation.home.glob(f"venv/lib/*/site-packages/{package}")
    aside = folder.rename(installation.home / package)
    try:
        yield
    finally:
        aside.rename(folder)


@pytest.mark.parametrize("way", ["from_tarball", "from_git", "from_pip"])
def test_diagnosis_runs_by_name(request, way, site, rebuilt):
    outcome = request.getfixturevalue(way).play("diagnose", site.inventory(rebuilt, credential=False))
    assert outcome.codes(rebuilt.name) == ["ca_holds_other_key"]
    assert rebuilt.name in (outcome.folder / "nodecert-report" / "report.html").read_text()


def test_tarball_carries_no_lab_or_scratch_files(tarball):
    with tarfile.open(tarball) as archive:
        names = archive.getnames()
    folders = {name.split("/")[0] for name in names if "/" in name}
    assert folders == {"awx", "changelogs", "docs", "meta", "playbooks", "plugins", "roles"}
    litter = ("__pycache__", "nodecert-report", "playbooks/collections", "Makefile")
    assert [name for name in names if name.startswith(".") or any(part in name for part in litter)] == []


def test_pip_brings_the_libraries_and_the_kubernetes_client_only_as_an_extra(from_pip, clone):
    installed = {line.split("==")[0] for line in from_pip.call("pip", "list", "--format", "freeze").splitlines()}
    assert {"ansible-core", "cryptography", "fastjsonschema", "paramiko", "pywinrm"} <= installed
    assert "kubernetes" not in installed
    assert " kubernetes-" in from_pip.pip("install", "--dry-run", f"{clone}[kubernetes]").splitlines()[-1]


def test_missing_kubernetes_client_is_named(from_pip):
    plays = [{"hosts": "localhost", "gather_facts": False, "tasks": [{"nodecert.enrolment.kubelet_csr_info": {}}]}]
    assert "Failed to import the required Python library (kubernetes)" in from_pip.play(plays, {}).output


@pytest.mark.parametrize("package", ["cryptography", "fastjsonschema"])
def test_missing_library_is_named(from_pip, site, rebuilt, package):
    with without(from_pip, package):
        outcome = from_pip.play("diagnose", site.inventory(rebuilt))
    assert outcome.returncode != 0
    assert f"Failed to import the required Python library ({package})" in outcome.output


def test_missing_paramiko_and_pywinrm_are_named(from_pip):
    closed = {"ansible_host": "127.0.0.1", "ansible_port": free_port()}
    hosts = {"paramiko": closed, "pywinrm": {**closed, "ansible_connection": "winrm"}}
    with without(from_pip, "paramiko"), without(from_pip, "winrm"):
        outcome = from_pip.play("check_connection", hosts)
    for package in hosts:
        (finding,) = outcome.report["hosts"][package]["findings"]
        assert f"Failed to import the required Python library ({package})" in finding["message"]


def test_module_defaults_reach_the_modules_of_a_group(from_tarball, site, rebuilt):
    access = {name.removeprefix("nodecert_puppet_"): value for name, value in site.ca.variables.items()}
    defaults = {
        "group/nodecert.enrolment.puppet_ca": access,
        "group/nodecert.enrolment.agent": {"puppet_config": str(rebuilt.config_file)},
    }
    tasks = [
        {"nodecert.enrolment.puppet_ca_info": {}, "register": "listed"},
        {"nodecert.enrolment.csr_state_info": {}, "register": "state"},
        {"ansible.builtin.assert": {"that": ["'web1' in listed | to_json", "'web1' in state | to_json"]}},
    ]
    plays = [{"hosts": "all", "gather_facts": False, "module_defaults": defaults, "tasks": tasks}]
    hosts = {"node": {name: value for name, value in rebuilt.variables.items() if name.startswith("ansible_")}}
    outcome = from_tarball.play(plays, hosts)
    assert outcome.returncode == 0, outcome.output
