# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The files that every run writes."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from . import html

RENDERERS: dict[str, Callable[[dict[str, Any]], str]] = {"report.json": json.dumps, "report.html": html.render}
