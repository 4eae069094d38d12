#!powershell

# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

#AnsibleRequires -CSharpUtil Ansible.Basic
#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.plain
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.repair
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.settings

$spec = @{
    options = @{
        step = @{ type = 'str'; required = $true; choices = 'quarantine', 'request', 'fetch', 'install_trust', 'prove', 'release' }
        name = @{ type = 'str'; required = $true }
        holder = @{ type = 'str'; required = $true }
        supersedes = @{ type = 'str' }
        expected = @{ type = 'dict' }
        lock_timeout = @{ type = 'int'; default = 60 }
        identity = @{ type = 'dict' }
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

$failure, $hold = $null, $null
try {
    $result = Invoke-RepairStep $module.Params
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
    $module.FailJson($failure)
}

foreach ($name in $result.Keys) {
    $module.Result[$name] = [Plain]::Unwrap($result[$name])
}
$module.ExitJson()
