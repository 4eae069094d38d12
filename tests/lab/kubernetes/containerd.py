# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A control plane node whose pods are real containers, of Debian's containerd and runc."""

from __future__ import annotations

import hashlib
import io
import json
import re
import tarfile
from pathlib import Path
from typing import Any

from ..playbooks import ROOT
from .cluster import BIN
from .nodes import NOBODY
from .plane import COMPONENTS, SOCKET, PlaneNode

PROGRAMS = ROOT / ".tools" / "containerd" / "usr"
_PAUSE = "registry.k8s.io/pause:3.10"
_CONFIG = f"""\
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[grpc]
address = "{SOCKET}"
uid = {NOBODY}
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{_PAUSE}"
disable_cgroup = true
disable_apparmor = true
restrict_oom_score_adj = true
"""


class ContainerdNode(PlaneNode):
    def runtime_command(self) -> list[str]:
        # The machine's cgroups are not the node's. They are read-only here, which only a rootless runc accepts.
        self.run_shell("grep -o ' /sys/fs/cgroup[^ ]*' /proc/mounts | xargs -n 1 mount -o remount,bind,ro")
        self.write("/bin/runc", f'#!/bin/sh\nexec {PROGRAMS}/sbin/runc --rootless=true "$@"\n', mode=0o755)
        self.write("/etc/resolv.conf", "")
        self.write("/etc/cni/net.d/lo.conf", json.dumps({"cniVersion": "0.3.1", "name": "lo", "type": "loopback"}))
        self.write("/etc/containerd/config.toml", _CONFIG)
        return ["env", f"PATH=/usr/local/bin:{PROGRAMS}/bin:/usr/bin:/bin", "containerd"]

    def install(self, settings: dict[str, Any]) -> None:
        """No registry is in reach, so one image stands under all the names that the manifests ask for."""
        super().install(settings)
        manifests = "".join(self.read(self.manifest(name)) for name in COMPONENTS)
        image = self.folder / "image.tar"
        _write_image(image, [_PAUSE, *re.findall(r"image: (\S+)", manifests)])
        self.output_of(PROGRAMS / "bin" / "ctr", f"--address={SOCKET}", "--namespace=k8s.io", "images", "import", image)
        image.unlink()


def _write_image(path: Path, names: list[str]) -> None:
    """It has the four servers, which are linked statically, and `sleep` in the place of `pause`."""
    layer = io.BytesIO()
    with tarfile.open(fileobj=layer, mode="w", dereference=True) as files:
        for name in COMPONENTS:
            files.add(BIN / name, f"usr/bin/{name}")
        for name in ("/usr/bin/sleep", "/lib/x86_64-linux-gnu/libc.so.6", "/lib64/ld-linux-x86-64.so.2"):
            files.add(name)
    config = {
        "architecture": "amd64",
        "os": "linux",
        "config": {"Entrypoint": ["sleep", "infinity"], "Env": ["PATH=/usr/bin"]},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer.getbuffer()).hexdigest()}"]},
    }
    parts = {
        "layer.tar": layer.getvalue(),
        "config.json": json.dumps(config).encode(),
        "manifest.json": json.dumps([{"Config": "config.json", "RepoTags": names, "Layers": ["layer.tar"]}]).encode(),
    }
    with tarfile.open(path, "w") as archive:
        for name, data in parts.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
