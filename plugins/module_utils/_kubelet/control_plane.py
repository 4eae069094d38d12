# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The certificates that kubeadm has made for a control plane node, beside the kubelet's own."""

from __future__ import annotations

import glob
import os
from contextlib import suppress
from typing import Any

from .._node import material
from .._node.files import FileProblem
from . import pairs
from .kubeconfig import Kubeconfig
from .layouts import Setup

# kubespray calls the folder ssl.
_FOLDERS = ("pki", "ssl")
_KUBECONFIGS = ("admin.conf", "super-admin.conf", "controller-manager.conf", "scheduler.conf")


def certificates(setup: Setup) -> list[dict[str, Any]]:
    """A worker has the folder too, with nothing but the CA in it."""
    home = os.path.dirname(setup.kubeconfig)
    paths = [
        os.path.realpath(path)
        for folder in _FOLDERS
        for pattern in ("*.crt", "etcd/*.crt")
        for path in glob.glob(os.path.join(glob.escape(home), folder, pattern))
    ]
    if not setup.control_plane and all(os.path.basename(path) == "ca.crt" for path in paths):
        return []
    files = [material.certificate_file(path) for path in sorted(set(paths))]
    for name in _KUBECONFIGS:
        with suppress(FileProblem):
            files.append(pairs.own_pair(Kubeconfig.read(os.path.join(home, name)))["cert"])
    return [file for file in files if file["certificates"]]
