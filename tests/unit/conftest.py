# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Let unit tests import the lab, also under ansible-test, which reads no pyproject.toml."""

from __future__ import annotations

import gc
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))


def pytest_collection_finish():
    """ansible-test forks for each test, and a search for garbage would then copy the whole heap."""
    gc.freeze()
