#!powershell

# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

#Requires -Version 5.1
#AnsibleRequires -CSharpUtil Ansible.Basic
#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.plain
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.layouts
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.locks
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.quarantine

$spec = @{
    options = @{
        path = @{ type = 'path'; required = $true }
        puppet_config = @{ type = 'path' }
        lock_timeout = @{ type = 'int'; default = 60 }
    }
    supports_check_mode = $true
}
$module = [Ansible.Basic.AnsibleModule]::Create($args, $spec)

$holder = "restore:$([guid]::NewGuid().ToString('N').Substring(0, 8))"
try {
    $path, $timeout = (Get-FullPath $module.Params.path), $module.Params.lock_timeout
    $result = Restore-Quarantine $path $holder $true
    if ($result.restored -and -not $module.CheckMode) {
        if (-not (Wait-AgentProcess $timeout)) {
            throw [RepairError]::new("An agent run has not ended after $timeout s, so its files stay as they are.")
        }
        $result = Restore-Quarantine $path $holder $false
    }
}
catch [RepairError], [IO.IOException], [UnauthorizedAccessException] {
    $module.FailJson($_.Exception.Message)
}

$module.Result.changed = $result.restored.Count -gt 0
$module.Result.restored = [Plain]::Unwrap($result.restored)
$module.Result.quarantine = $result.quarantine
$module.ExitJson()
