# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Keep Ansible's module payloads, which each run builds anew, and their bytecode, which each task compiles twice."""

from __future__ import annotations

import contextlib
import gc
import hashlib
import marshal
import os
import sys
import zipimport
from typing import Any

# The sandbox's own /run, which ends with it.
FOLDER = "/run/lab-bytecode"
compile_source = zipimport._compile_source  # type: ignore[attr-defined]


def compile_once(path: str, source: bytes) -> Any:
    name = hashlib.sha256(f"{sys.version}{path.rpartition('.zip')[2]}".encode() + source).hexdigest()
    if os.access(f"{FOLDER}/{name}", os.R_OK):
        with open(f"{FOLDER}/{name}", "rb") as kept:
            return marshal.loads(kept.read())
    code = compile_source(path, source)
    if os.geteuid() == 0:
        os.makedirs(FOLDER, exist_ok=True)
        with open(f"{FOLDER}/{name}.{os.getpid()}", "wb") as draft:
            marshal.dump(code, draft)
        os.replace(draft.name, f"{FOLDER}/{name}")
    return code


zipimport._compile_source = compile_once  # type: ignore[attr-defined]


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
