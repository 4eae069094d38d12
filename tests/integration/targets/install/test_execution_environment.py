# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What ansible-builder can check without a container engine."""

from __future__ import annotations

import re
import sys
from pathlib import Path

BUILDER = Path(sys.executable).with_name("ansible-builder")


def test_introspection_finds_the_dependencies_of_the_installed_collection(run, from_tarball):
    found = run(BUILDER, "introspect", from_tarball.home / "collections")
    packages = set(re.findall(r"([a-z][a-z-]+)[^\n]*# from collection nodecert\.enrolment", found))
    assert packages >= {"cryptography", "paramiko", "pywinrm", "kubernetes", "openssh-clients", "sshpass"}


def test_the_image_definition_gives_a_build_context_that_holds_the_collection(run, clone, tarball, tmp_path):
    run(BUILDER, "create", "--context", tmp_path, "--output-filename", "Containerfile", cwd=clone)
    assert "ansible-galaxy collection install" in (tmp_path / "Containerfile").read_text()
    assert f"collections/{tarball.name}" in (tmp_path / "_build" / "requirements.yml").read_text()
    assert (tmp_path / "_build" / "collections" / tarball.name).read_bytes() == tarball.read_bytes()
