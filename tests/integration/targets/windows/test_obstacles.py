# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What would stop the agent's next run, although its identity is sound."""

from __future__ import annotations

import shutil
import subprocess

import pytest
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._puppet.script import ruby_script

# Puppet's library cannot be loaded as on Windows, so only the check of the commands is run that way.
AS_ON_WINDOWS = """
File.send(:remove_const, :ALT_SEPARATOR)
File::ALT_SEPARATOR = '\\\\'
settings = { 'prerun_command' => nil }
def settings.line_of(name); end
ARGV.each do |command|
  settings['prerun_command'] = command
  NodeCert::Values.new(settings).send(:check_commands)
rescue NodeCert::InvalidConfig
  puts command
end
"""


def obstacles(powershell, host):
    return powershell.probe(host, gather=[])["puppet"]["unwritable"]


def test_folder_in_the_place_of_a_file_is_named(powershell, new_host):
    host = new_host()
    state = host.node.vardir / "state/state.yaml"
    state.unlink(missing_ok=True)
    state.mkdir(parents=True)
    assert obstacles(powershell, host) == [{"path": str(state), "reason": "is a folder, where a file belongs"}]


@pytest.mark.parametrize("folder", ["ssldir", "vardir"])
def test_link_that_leads_nowhere_is_named_once(powershell, new_host, folder):
    host = new_host()
    link, gone = getattr(host.node, folder), host.folder / "volume/gone"
    shutil.rmtree(link)
    link.symlink_to(gone)
    assert obstacles(powershell, host) == [{"path": str(link), "reason": f"is a link to {gone}, which does not exist"}]


def test_command_is_sought_as_windows_does(tmp_path):
    for name in ("tool.exe", "hook.bat", "C:/hooks/pre.exe"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    accepted = ["tool", "tool.exe /q", "hook.bat", "C:/hooks/pre.exe", "C:/Program Files/x.exe", '"a b"', ""]
    refused = ["gone", "gone --now", "hook", "copy a b", "C:/hooks/gone.exe /q", r"C:\gone.bat"]
    ended = subprocess.run(
        [shutil.which("ruby"), "-", *accepted, *refused],
        input=ruby_script() + AS_ON_WINDOWS,
        env={"PATH": f'"{tmp_path}"'},
        capture_output=True,
        text=True,
        check=True,
    )
    assert ended.stdout.splitlines() == refused
