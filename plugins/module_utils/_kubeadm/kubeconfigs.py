# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Put a renewed pair where the old one was: in its files, in its kubeconfig, and in the copies of that."""

from __future__ import annotations

import base64
import os
import pwd
from contextlib import suppress
from typing import Iterator, Sequence

from .._kubelet.documents import text
from .._kubelet.kubeconfig import Kubeconfig
from .._node import x509
from .._node.der import DerError
from .._node.files import CONFIG_LIMIT, FileProblem, read_file
from .._node.folders import RepairError
from .kubeadm import Pair, summary_of
from .layout import Layout, Leaf

_FIELDS = ("client-certificate-data", "client-key-data")
_KUBECTLS_CACHES = ("cache", "http-cache")


def copies_of(leaf: Leaf) -> list[str]:
    """Return the files in the users' ~/.kube that embed this kubeconfig's certificate and key.

    The certificate alone is public, and must not earn anybody the new key.
    """
    try:
        embedded = _embedded(leaf.kubeconfig())
    except FileProblem:
        return []
    if not all(embedded):
        return []
    return list(_holding(embedded, sorted(set(_users_files()) - {os.path.realpath(leaf.path)})))


def _holding(embedded: list[bytes], paths: Sequence[str]) -> dict[str, bytes]:
    """Read those that hold the pair now. Their owners may change or remove them at any time."""
    copies = {}
    for path in paths:
        with suppress(FileProblem):
            data = read_file(path, CONFIG_LIMIT)
            if all(value in data for value in embedded):
                copies[path] = data
    return copies


def _users_files() -> Iterator[str]:
    # A directory service often does not list its users, so the one who logged in is added.
    homes = {os.path.expanduser(f"~{os.environ.get('SUDO_USER', '')}"), *(user.pw_dir for user in pwd.getpwall())}
    for home in filter(os.path.isabs, homes):
        for folder, subfolders, names in os.walk(os.path.join(home, ".kube")):
            subfolders[:] = [name for name in subfolders if name not in _KUBECTLS_CACHES]
            yield from (os.path.realpath(os.path.join(folder, name)) for name in names)


def _embedded(kubeconfig: Kubeconfig) -> list[bytes]:
    return [text(kubeconfig.user, field).encode() for field in _FIELDS]


def new_contents(layout: Layout, leaf: Leaf, new: Pair, copies: Sequence[str]) -> dict[str, bytes]:
    """By path, what the files are to hold. In a kubeconfig, all else stays as it is."""
    intermediates = x509.certificates(leaf.read()[0])[1:]
    new = Pair(new.certificate + x509.to_pem(intermediates).encode(), new.key)
    contents: dict[str, bytes] = {}
    replacements = {}
    kubeconfig = leaf.kubeconfig() if leaf.is_kubeconfig else None
    for number, path in enumerate(leaf.files()):
        if kubeconfig and path == leaf.path:
            replacements[_embedded(kubeconfig)[number]] = base64.b64encode(new[number])
        else:
            contents[os.path.realpath(path)] = contents.get(os.path.realpath(path), b"") + new[number]
    if not kubeconfig or not replacements:
        return contents
    if not all(old in read_file(leaf.path, CONFIG_LIMIT) for old in replacements):
        raise RepairError(f"{leaf.path} has its certificate or key on several lines. Put each on one.")
    replacements.update(_extended_ca(kubeconfig, layout))
    # The copies come first: after a cut they could no longer be told by the kubeconfig's old pair.
    olds = {**_holding(_embedded(kubeconfig), copies), os.path.realpath(leaf.path): read_file(leaf.path, CONFIG_LIMIT)}
    for path, data in olds.items():
        contents[path] = data
        for old, fresh in replacements.items():
            contents[path] = contents[path].replace(old, fresh)
    return contents


def _extended_ca(kubeconfig: Kubeconfig, layout: Layout) -> dict[bytes, bytes]:
    """An embedded CA follows ca.crt if that is the same CA with a later end."""
    embedded = text(kubeconfig.cluster, "certificate-authority-data")
    with suppress(FileProblem, DerError):
        bundle = x509.certificates(kubeconfig.content_of("certificate-authority"))
        current = read_file(layout.authority_files("ca")[0], CONFIG_LIMIT)
        old, new = x509.certificate_summary(bundle[0]), summary_of(current)
        is_extended = old["key_sha256"] == new["key_sha256"] and old["not_after"] < new["not_after"]
        if embedded and is_extended:
            fresh = x509.to_pem([x509.certificates(current)[0], *bundle[1:]])
            return {embedded.encode(): base64.b64encode(fresh.encode())}
    return {}
