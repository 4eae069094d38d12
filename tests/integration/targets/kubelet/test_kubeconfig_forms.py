# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The node's reader of kubeconfigs, held against `kubectl config view`."""

from __future__ import annotations

import json
import subprocess

import pytest
from ansible_collections.nodecert.enrolment.plugins.module_utils._kubelet.kubeconfig import Kubeconfig
from ansible_collections.nodecert.enrolment.plugins.module_utils._node.files import FileProblem
from lab.kubernetes.cluster import BIN

CLEAN = """apiVersion: v1
kind: Config
clusters:
- name: lab
  cluster:
    server: https://127.0.0.1:1
    certificate-authority-data: QUJDREVG
contexts:
- name: lab
  context:
    cluster: lab
    user: lab
current-context: lab
users:
- name: lab
  user:
    token: secret
"""
DATA = [
    *(f"{header}\n      QUJD\n      REVG\n" for header in ("|", "|-", "|+", "|2", "|2-", "|+2", "| # note")),
    *(">-\n      QUJDREVG", '"QUJD\\\n      REVG"', "'QUJDREVG'", "\n      QUJDREVG", "!!str QUJDREVG", "&ca QUJDREVG"),
]
TOKENS = [
    *(f"{header}\n\n      a\n      b\n\n       c\n      d\n\n" for header in ("|", ">", ">+", ">-", ">1")),
    *("a\n      b\n\n      c", '"a \\\n      \\ b"', '"a\\tb\\x41\\u00e9\\\\"', "'it''s\n\n      so'", "|+\n\n", "|\n"),
    *("a # note", "a#b", "a: b", '"open', "[a]x"),
]
FORMS = [
    *(CLEAN.replace("QUJDREVG", each).encode() for each in DATA),
    *(CLEAN.replace("secret", each).encode() for each in TOKENS),
    *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16")),
    *(
        each.encode()
        for each in (CLEAN.replace("\n", "\r\n"), CLEAN.rstrip(), f"---\n{CLEAN}...\n", f"{CLEAN}---\na: b\n")
    ),
    CLEAN.replace("- name: lab\n  cluster", "- name: &n lab\n  cluster")
    .replace("cluster: lab", "cluster: *n")
    .encode(),
    ("x: &login\n  token: merged\n" + CLEAN.replace("token: secret", "<<: *login")).encode(),
    CLEAN.replace("  user:\n    token: secret", "  user: {\n    token: secret,\n  }").encode(),
    CLEAN.replace("    token", "\ttoken").encode(),
]


@pytest.mark.parametrize("form", FORMS, ids=range(len(FORMS)))
def test_form_is_read_as_kubectl_reads_it(tmp_path, form):
    path = tmp_path / "kubelet.conf"
    path.write_bytes(form)
    viewed = subprocess.run(
        [BIN / "kubectl", "config", "view", "--raw", "--output=json", f"--kubeconfig={path}"],
        capture_output=True,
        check=False,
    )
    if viewed.returncode:
        with pytest.raises(FileProblem):
            Kubeconfig.read(str(path))
        return
    ours, theirs = Kubeconfig.read(str(path)), json.loads(viewed.stdout)
    assert ours.token() == theirs["users"][0]["user"].get("token", "")
    assert (ours.content_of("certificate-authority"), ours.server.geturl()) == (b"ABCDEF", "https://127.0.0.1:1")
