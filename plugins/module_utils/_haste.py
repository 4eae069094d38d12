# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Spare a module's run the work that only a long-lived process gains from. Import this before the other utilities."""

from __future__ import annotations

import functools
import gc
import zipimport

# A module runs from a zip file, whose importer compiles each source twice: first only to learn the file's name.
if hasattr(zipimport, "_compile_source"):
    zipimport._compile_source = functools.lru_cache(maxsize=1)(zipimport._compile_source)


def keep_imports() -> None:
    """Collecting what was imported would take a tenth of the run."""
    gc.freeze()
