# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Puppet 3.3 ships Ruby 1.9.3, which no package has any more. A parser of that version reads the script."""

from __future__ import annotations

import subprocess

import pytest
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._puppet.script import ruby_script, steps_script


def parse(source):
    command = ["ruby", "-W0", "-rparser/ruby19", "-e", "Parser::Ruby19.parse(STDIN.read)"]
    return subprocess.run(command, input=source, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("script", [ruby_script, steps_script])
def test_script_is_ruby_1_9(script):
    parsed = parse(script())
    assert parsed.returncode == 0, parsed.stderr
    # Without a magic comment, Ruby 1.9 reads its source as ASCII.
    assert script().isascii()


@pytest.mark.parametrize("newer", ["a&.b", "def a(b: 1); end", "%i[a]", "a(**b)", "<<~A\nA\n"])
def test_newer_syntax_is_refused(newer):
    assert "SyntaxError" in parse(newer).stderr
