#!powershell
# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# On Windows, core turns ping into ansible.windows.win_ping. This stands in for it, and says who answered.

#AnsibleRequires -CSharpUtil Ansible.Basic

$module = [Ansible.Basic.AnsibleModule]::Create($args, @{ supports_check_mode = $true })
$module.Result.ping = 'pong'
$module.Result.os = $env:OS
$module.ExitJson()
