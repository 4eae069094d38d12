# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# The evidence about a Puppet agent. Its own Ruby gathers it, with the OpenSSL that the agent uses.

#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.plain
#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.problems
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.agent
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.layouts
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.writing

$SecondsToStart = 60

function Get-PuppetEvidence {
    param([Collections.IDictionary]$Params)

    $evidence = Get-AgentEvidence $Params
    # These two say which agent is meant.
    $naming = @{}
    $Params.puppet_settings.Keys | Where-Object { $_ -in 'config', 'confdir' } | ForEach-Object { $naming[$_] = $Params.puppet_settings[$_] }
    if ($naming.Count -lt $Params.puppet_settings.Count) {
        $own = Get-AgentEvidence @{
            puppet_config = $Params.puppet_config; puppet_settings = $naming; gather = @(); timeout = $Params.timeout; script = $Params.script
        }
        if ($own['config'].state -eq 'ok') {
            $evidence['without_overrides'] = @{ config = $own['config']; cert = $own['cert']; key = $own['key'] }
        }
    }
    $evidence
}

function Get-AgentEvidence {
    param([Collections.IDictionary]$Params)

    $agent = Find-Agent $Params.puppet_config $Params.puppet_settings
    $config = $agent.Evidence
    if ($config.state -ne 'ok') {
        return @{ config = $config }
    }
    $order = @{
        command = 'ask'
        authority = 'authority' -in $Params.gather
        timeout = $Params.timeout
        destination = $Params['puppet_destination']
        other_ssldirs = @(Find-Ssldir $agent.Launch.defaults.confdir)
    }
    try {
        $evidence = Invoke-AgentScript $agent $Params.script $order ($SecondsToStart + 14 * $Params.timeout)
    }
    catch [RepairError] {
        $config.state, $config.problem = 'unknown', $_.Exception.Message
        return @{ config = $config; agent = @{ state = 'no_answer'; message = $_.Exception.Message } }
    }
    foreach ($name in $evidence['config'].Keys) {
        $config[$name] = $evidence['config'][$name]
    }
    $evidence['config'] = $config
    $evidence['uptime'] = [long]([Diagnostics.Stopwatch]::GetTimestamp() / [Diagnostics.Stopwatch]::Frequency)
    $evidence['unwritable'] = @(@($evidence['unwritable']; Get-WriteObstacle $config['written_paths']) | Where-Object { $_ })
    # The service starts a new agent for each run.
    $evidence['old_daemon'] = $null
    if ($null -eq $evidence['disabled'] -and $agent.Service.State -eq 'Paused') {
        $evidence['disabled'] = "the service $($agent.Service.Name) is paused"
    }
    $evidence
}

Export-ModuleMember -Function Get-PuppetEvidence
