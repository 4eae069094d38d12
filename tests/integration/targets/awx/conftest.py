# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""One import, by the real awx.awx modules, serves every test."""

from __future__ import annotations

import json
import tempfile
import zipfile

import pytest
from lab.awx.api import AwxApi
from lab.awx.jobs import Launcher
from lab.breadth import THOROUGH
from lab.playbooks import ROOT, prepare
from lab.puppet.faults.site import Site
from lab.puppet.server import usual_server
from lab.puppet.stand_in import StandInCa
from lab.sshd import Sshd


@pytest.fixture(scope="session")
def scratch(tmp_path_factory):
    folder = tmp_path_factory.mktemp("awx")
    for path in (folder, folder.parent):
        path.chmod(0o755)
    return folder


@pytest.fixture(scope="session")
def ca(scratch):
    # What is tested here is AWX's part, and the real server takes half a minute to start.
    with usual_server(scratch) if THOROUGH else StandInCa(scratch / "ca") as server:
        yield server


@pytest.fixture(scope="session")
def sshd(scratch):
    with Sshd(scratch / "sshd") as server:
        yield server


@pytest.fixture(scope="session")
def api():
    with AwxApi() as running:
        running.add_what_the_import_needs()
        yield running


@pytest.fixture(scope="session")
def run_import(api, ca, scratch, sshd):
    (wheel,) = (ROOT / ".tools" / "wheels").glob("ansible-[0-9]*.whl")
    with zipfile.ZipFile(wheel) as archive:
        members = [name for name in archive.namelist() if name.startswith("ansible_collections/awx/")]
        archive.extractall(scratch / "collections", members)
    env = {
        "ANSIBLE_COLLECTIONS_PATH": str(scratch / "collections"),
        "CONTROLLER_HOST": api.url,
        "CONTROLLER_OAUTH_TOKEN": "a-token-for-the-stand-in",
    }
    variables = {
        **ca.variables,
        "awx_scm_url": "https://git.example.com/nodecert.git",
        "awx_inventory": "Fleet",
        "awx_credentials": ["Fleet SSH"],
        "awx_slices": 2,
        "awx_known_hosts": str(sshd.access.known_hosts),
        "awx_notification_type": "webhook",
        "awx_notification_configuration": {"url": "http://127.0.0.1:1/"},
        "nodecert_report_host": "reports",
    }
    site_file = scratch / "site.yml"
    site_file.write_text(json.dumps(variables))

    def run(*flags, **more):
        return prepare("../awx/import", {}, "-e", f"@{site_file}", *flags, scratch=scratch, env=env | more).run()

    return run


@pytest.fixture(scope="session")
def imported(run_import):
    outcome = run_import("-vvv")
    assert outcome.returncode == 0, outcome.output
    return outcome


@pytest.fixture(scope="session")
def launcher(api, imported, scratch, sshd):
    """A slice has only its own hosts, so the report host, a real sshd, is reached by its name alone."""
    access, copies = sshd.access, scratch / "copies"
    alias = f"Host reports\nHostName 127.0.0.1\nPort {sshd.port}\nUser lab\nIdentityFile {access.client_key}\n"
    access.config.write_text(access.config.read_text() + alias)
    copies.mkdir()
    copies.chmod(0o777)
    with tempfile.TemporaryDirectory() as sockets:
        env = {
            "ANSIBLE_SSH_COMMON_ARGS": f"-F {access.config}",
            "ANSIBLE_SSH_CONTROL_PATH_DIR": sockets,
            "ANSIBLE_PIPELINING": "1",
            "ANSIBLE_PYTHON_INTERPRETER": "/usr/bin/python3",
        }
        yield Launcher(api, scratch, variables={"nodecert_report_host_dir": str(copies)}, env=env)


@pytest.fixture(scope="module")
def site(ca, scratch):
    with Site(scratch, ca) as place:
        yield place
