#!powershell

# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

#Requires -Version 5.1
#AnsibleRequires -CSharpUtil Ansible.Basic
#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.plain
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.w32time

# Ansible.Basic's float has single precision, which rounds today's time to two minutes.
$spec = @{
    options = @{
        offset = @{ type = 'raw'; required = $true }
        expected_time = @{ type = 'raw'; required = $true }
    }
}
$module = [Ansible.Basic.AnsibleModule]::Create($args, $spec)
$offset, $expected = ($module.Params.offset -as [double]), ($module.Params.expected_time -as [double])
if ($null -eq $offset -or $null -eq $expected) {
    $module.FailJson('offset and expected_time must be numbers of seconds.')
}

if ([Math]::Abs([Plain]::Now() - $expected) -gt [Math]::Max([Math]::Abs($offset) / 2, 30.0)) {
    $module.Result.msg = 'The clock has been set since it was measured'
    $module.ExitJson()
}
try {
    if ((Read-TimeService).has_source) {
        $module.Result.msg = Sync-Clock
    }
    else {
        Step-Clock (-$offset)
        $module.Result.msg = 'Stepped the clock by {0:+0;-0} s' -f (-$offset)
    }
}
catch [ClockError] {
    $module.FailJson("$($_.Exception.Message).")
}
$module.Result.changed = $true
$module.ExitJson()
