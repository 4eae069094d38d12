# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Write the generated files. A unit test fails while one is out of date."""

from __future__ import annotations

from . import pages

if __name__ == "__main__":
    for path, text in pages.generate().items():
        (pages.ROOT / path).write_text(text)
