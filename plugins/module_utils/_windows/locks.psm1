# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# The agent's own lock files.

#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.files
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.journal

function Get-DisabledReason {
    param([hashtable]$Settings, [hashtable]$Service)

    if (-not [IO.File]::Exists($Settings.agent_disabled_lockfile)) {
        return $(if ($Service.State -eq 'Paused') { "the service $($Service.Name) is paused" } else { $null })
    }
    $reason = (Read-JsonFile $Settings.agent_disabled_lockfile).disabled_message
    if ($reason) { "$reason" -replace '(?s)(?<=.{200}).+' } else { 'no reason given' }
}

# As for the agent on Windows, a lock is stale unless its process is alive and is Ruby.
function Test-AgentLock {
    param([string]$Path)

    try {
        $id = [Text.Encoding]::ASCII.GetString([NodeFile]::Read($Path, [NodeFile]::ConfigLimit)) -as [int]
    }
    catch [FileProblem] {
        return $false
    }
    $id -gt 0 -and (Get-Process -Id $id -ErrorAction Ignore).ProcessName -like 'ruby*'
}

# Waits for a running agent to end. Returns the lock that it still holds, if any.
function Wait-Agent {
    param([hashtable]$Settings, [int]$Timeout)

    $waiting = [Diagnostics.Stopwatch]::StartNew()
    while ($true) {
        $held = $Settings.agent_catalog_run_lockfile, $Settings.ssl_lockfile | Where-Object { Test-AgentLock $_ } | Select-Object -First 1
        if (-not $held -or $waiting.Elapsed.TotalSeconds -ge $Timeout) {
            return $held
        }
        Start-Sleep -Milliseconds 500
    }
}

Export-ModuleMember -Function Get-DisabledReason, Wait-Agent
