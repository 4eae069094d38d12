# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Stands in for the get-pip.py that ansible-test would download, so that the package index is all that sanity needs."""

from __future__ import annotations

import subprocess
import sys

if __name__ == "__main__":
    # pip itself installs neither setuptools nor wheel, and does not know these options.
    arguments = [argument for argument in sys.argv[1:] if argument not in ("--no-setuptools", "--no-wheel")]
    # The pip on the PATH is that of .venv. Most of what it would compile is never imported.
    subprocess.run(["pip", "--python", sys.executable, "install", "--no-compile", *arguments], check=True)
