#!powershell

# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

#Requires -Version 5.1
#AnsibleRequires -CSharpUtil Ansible.Basic
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.repair
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.settings

$spec = @{
    options = @{
        step = @{ type = 'str'; required = $true; choices = 'quarantine', 'request', 'fetch', 'install_trust', 'prove', 'release' }
        then = @{ type = 'list'; elements = 'str'; choices = 'install_trust', 'prove'; default = @() }
        name = @{ type = 'str'; required = $true }
        holder = @{ type = 'str'; required = $true }
        supersedes = @{ type = 'str' }
        expected = @{ type = 'dict' }
        lock_timeout = @{ type = 'int'; default = 60 }
        identity = @{ type = 'dict' }
        hand_over = @{ type = 'bool'; default = $false }
        ca = @{ type = 'dict' }
        server = @{ type = 'dict' }
        bundle = @{ type = 'str' }
        certificate = @{ type = 'str' }
        install = @{ type = 'list'; elements = 'str'; choices = 'bundle', 'crl'; default = @() }
        max_lag = @{ type = 'int'; default = 65 }
        request_script = @{ type = 'str' }
    }
    required_by = @{ identity = 'request_script' }
}
$module = [Ansible.Basic.AnsibleModule]::Create($args, $spec, @(Get-PuppetOptionSpec))

$failure, $hold, $results = $null, $null, [Collections.Generic.List[object]]::new()
try {
    Invoke-Repair $module.Params $results
}
catch [RepairError] {
    $failure, $hold = $_.Exception.Message, $_.Exception.Hold
}
catch [ConnectionProblem] {
    $failure = "The node's connection to its server failed at $($_.Exception.Stage): $($_.Exception.Message)."
}
catch [FileProblem], [DerError], [IO.IOException], [UnauthorizedAccessException] {
    $failure = "A file or answer is unusable: $($_.Exception.Message.Trim().TrimEnd('.'))."
}
if ($failure) {
    $module.Result.hold = $hold
    $module.Result.earlier = $results.ToArray()
    $module.FailJson($failure)
}

$last = $results[$results.Count - 1]
foreach ($name in $last.Keys) {
    $module.Result[$name] = $last[$name]
}
$module.Result.earlier = $results.GetRange(0, $results.Count - 1).ToArray()
$module.ExitJson()
