#!powershell

# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

#Requires -Version 5.1
#AnsibleRequires -CSharpUtil Ansible.Basic
#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.plain
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.material
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.probe
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.service
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.w32time

$agents, $parts = @('puppet', 'kubelet'), @('time_service', 'authority')
$spec = @{
    options = @{
        agents = @{ type = 'list'; elements = 'str'; choices = $agents; default = $agents }
        gather = @{ type = 'list'; elements = 'str'; choices = $parts; default = $parts }
        timeout = @{ type = 'int'; default = 10 }
        puppet_config = @{ type = 'path' }
        puppet_settings = @{ type = 'dict'; default = @{} }
        puppet_destination = @{ type = 'dict' }
        ask_agent = @{ type = 'str'; choices = 'in_doubt', 'always', 'if_refused'; default = 'in_doubt' }
        script = @{ type = 'str' }
        files = @{
            type = 'dict'
            options = @{
                cert = @{ type = 'path' }
                key = @{ type = 'path'; no_log = $false }
                csr = @{ type = 'path' }
                passfile = @{ type = 'path'; no_log = $false }
            }
        }
    }
    supports_check_mode = $true
}
$module = [Ansible.Basic.AnsibleModule]::Create($args, $spec)
$params, $started = $module.Params, [Plain]::Now()
# The arguments can hold a password, and Ansible would echo them.
$module.Result.invocation = @{}

if ($params.files) {
    try {
        $module.Result.evidence = [Plain]::Unwrap((Get-FileEvidence $params.files))
    }
    catch [FileProblem] {
        $module.FailJson("$($_.Exception.Message).")
    }
    $module.ExitJson()
}

$evidence = @{}
if ('puppet' -in $params.agents) {
    $evidence.puppet = Get-PuppetEvidence $params
}
$service = if ('time_service' -in $params.gather) { Read-TimeService } else { $null }
$evidence.clock = @{ started = $started; ended = [Plain]::Now(); service = $service }
$module.Result.evidence = [Plain]::Unwrap($evidence)
$module.ExitJson()
