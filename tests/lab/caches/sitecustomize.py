# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Keep what Ansible makes anew in each run or task: module payloads, and the bytecode of those and of plugins."""

from __future__ import annotations

import contextlib
import gc
import hashlib
import marshal
import os
import sys
import zipimport
from collections.abc import Callable
from typing import Any

# The sandbox's own /run, which ends with it.
FOLDER = "/run/lab-bytecode"
compile_source = zipimport._compile_source  # type: ignore[attr-defined]


def compile_once(name: str, source: bytes, compile_anew: Callable[[], Any]) -> Any:
    path = f"{FOLDER}/{hashlib.sha256(f'{sys.version}{name}'.encode() + source).hexdigest()}"
    if os.access(path, os.R_OK):
        with open(path, "rb") as kept:
            return marshal.loads(kept.read())
    code = compile_anew()
    if os.geteuid() == 0:
        os.makedirs(FOLDER, exist_ok=True)
        with open(f"{path}.{os.getpid()}", "wb") as draft:
            marshal.dump(code, draft)
        os.replace(draft.name, path)
    return code


def compile_payload(path: str, source: bytes) -> Any:
    return compile_once(path.rpartition(".zip")[2], source, lambda: compile_source(path, source))


def compile_plugin(source: str | bytes, filename: str, **options: Any) -> Any:
    return compile_once(filename, os.fsencode(source), lambda: compile(source, filename, **options))


zipimport._compile_source = compile_payload  # type: ignore[attr-defined]
if sys.argv[0].endswith("ansible-playbook"):
    from ansible.utils.collection_loader import _collection_finder

    _collection_finder.compile = compile_plugin


make_folders = os.makedirs


def make_or_share(name: Any, *arguments: Any, **options: Any) -> None:
    """Ansible keeps the payloads in a folder that it makes in the run's temporary one."""
    if str(name).endswith("/ansiballz_cache") and "NODECERT_LAB_PAYLOADS" in os.environ:
        with contextlib.suppress(FileExistsError):
            os.symlink(os.environ["NODECERT_LAB_PAYLOADS"], name)
    make_folders(name, *arguments, **options)


os.makedirs = make_or_share
# These processes are short-lived, and would spend a tenth of their time looking for garbage.
gc.set_threshold(100_000)
