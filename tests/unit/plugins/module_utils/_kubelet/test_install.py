# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The step that gives a kubelet a new pair and a new CA, when one of its renames fails or is its last."""

from __future__ import annotations

import errno
import itertools
import os

import pytest
import yaml
from ansible_collections.nodecert.enrolment.plugins.module_utils._kubelet import flags, layouts
from ansible_collections.nodecert.enrolment.plugins.module_utils._kubelet.kubeconfig import Kubeconfig
from ansible_collections.nodecert.enrolment.plugins.module_utils._kubelet.repair import Repair
from ansible_collections.nodecert.enrolment.plugins.module_utils._node import journal
from ansible_collections.nodecert.enrolment.plugins.module_utils._node.folders import RepairError
from ansible_collections.nodecert.enrolment.plugins.module_utils._node.quarantine import leased
from lab.kubernetes import pki
from lab.kubernetes.cluster import embedded, encoded

OLD_CA, NEW_CA = pki.new_authority(), pki.new_authority()
OLD, NEW = pki.issue(OLD_CA, "system:node:web"), pki.issue(NEW_CA, "system:node:web")
# Each is true once it is new. The next run can tell what is missing only if they change in this order.
PARTS = ("link", "client CA", "kubeconfig")


class Killed(BaseException):
    pass


class Node:
    def __init__(self, home, monkeypatch):
        self.home, self.link = home, home / "pki/kubelet-client-current.pem"
        (home / "pki").mkdir()
        (home / "pki/kubelet-client-2020.pem").write_text(OLD.pem)
        self.link.symlink_to("kubelet-client-2020.pem")
        (home / "ca.crt").write_text(OLD_CA.certificate_pem)
        cluster = {"server": "https://127.0.0.1:1", "certificate-authority-data": encoded(OLD_CA.certificate_pem)}
        kubeconfig = {
            "clusters": [{"name": "c", "cluster": cluster}],
            "users": [{"name": "u", "user": embedded(OLD)}],
            "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}],
            "current-context": "x",
        }
        (home / "kubelet.conf").write_text(yaml.safe_dump(kubeconfig))
        given = {"kubeconfig": f"{home}/kubelet.conf", "cert-dir": f"{home}/pki", "client-ca-file": f"{home}/ca.crt"}
        monkeypatch.setattr(layouts, "read_flags", lambda kubeconfig: flags.Flags(given, "process", {}))
        monkeypatch.setattr(os, "fsync", lambda fd: None)
        self._monkeypatch = monkeypatch

    def install(self, *, failing_rename=None, error=None):
        arguments = {
            **dict.fromkeys(("kubelet_kubeconfig", "kubelet_bootstrap_kubeconfig", "kubelet_cert_dir", "server")),
            **dict.fromkeys(("starts_own_server", "point_kubeconfig", "replace_client_ca"), True),
            **dict.fromkeys(("discard_serving", "discard_self_signed"), False),
            "certificate": NEW.certificate_pem,
            "bundle": NEW_CA.certificate_pem,
            "relink": {},
        }
        repair, count, rename = Repair(arguments), itertools.count(), os.rename

        def rename_or_fail(source, *more, **options):
            if source.endswith(".new") and next(count) == failing_rename:
                raise error
            rename(source, *more, **options)

        lease = leased(repair.root, holder="test:1", agent="kubelet", name=repair.name, begin=True)
        with lease as store, self._monkeypatch.context() as patch:
            store.keep(journal.NEW_KEY, pki.key_pem(NEW.key).encode())
            patch.setattr(os, "rename", rename_or_fail)
            repair.install(store)

    def files(self):
        paths = [*self.home.glob("*.*"), *self.home.glob("pki/*")]
        return {path: (path.read_bytes(), path.lstat().st_ino) for path in paths}

    def new_parts(self):
        trusted = Kubeconfig.read(f"{self.home}/kubelet.conf").content_of("certificate-authority").decode()
        are_new = (
            self.link.read_text().startswith(NEW.certificate_pem),
            (self.home / "ca.crt").read_text() == NEW_CA.certificate_pem,
            trusted == NEW_CA.certificate_pem,
        )
        return tuple(itertools.compress(PARTS, are_new))


@pytest.fixture
def node(tmp_path, monkeypatch):
    return Node(tmp_path, monkeypatch)


@pytest.mark.parametrize("number", range(4))
def test_rename_that_fails_leaves_the_very_same_files(node, number):
    before = node.files()
    with pytest.raises(RepairError, match="Cannot replace"):
        node.install(failing_rename=number, error=OSError(errno.EIO, "I/O error"))
    assert node.files() == before


@pytest.mark.parametrize(("number", "done"), [(0, 0), (1, 0), (2, 1), (3, 2)])
def test_step_that_is_killed_changes_the_kubeconfig_last_and_can_be_repeated(node, number, done):
    with pytest.raises(Killed):
        node.install(failing_rename=number, error=Killed())
    assert node.new_parts() == PARTS[:done]
    node.install()
    assert node.new_parts() == PARTS
