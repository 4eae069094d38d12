#!powershell

# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

#Requires -Version 5.1
#AnsibleRequires -CSharpUtil Ansible.Basic
#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.plain
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.probe
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.settings
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.w32time

$parts = 'time_service', 'authority'
$spec = @{
    options = @{
        agents = @{ type = 'list'; elements = 'str'; choices = 'puppet', 'kubelet' }
        gather = @{ type = 'list'; elements = 'str'; choices = $parts; default = $parts }
        max_clock_skew = @{ type = 'int'; default = 60 }
    }
    supports_check_mode = $true
}
$module = [Ansible.Basic.AnsibleModule]::Create($args, $spec, @(Get-PuppetOptionSpec))
$params, $started = $module.Params, [Plain]::Now()

$evidence = @{}
if (-not $params.agents -or 'puppet' -in $params.agents) {
    $evidence.puppet = Get-PuppetEvidence (Read-AgentConfig $params) -Authority ('authority' -in $params.gather) -Timeout $params.timeout
}
$service = if ('time_service' -in $params.gather) { Read-TimeService } else { $null }
$evidence.clock = @{ started = $started; ended = [Plain]::Now(); service = $service }

# The action plugin turns the evidence into findings, on the controller.
$module.Result.evidence = [Plain]::Unwrap($evidence)
$module.ExitJson()
