# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# The agent's own lock files.

#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.files
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.guard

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
    param([Collections.IDictionary]$Settings, [int]$Timeout)

    $waiting = [Diagnostics.Stopwatch]::StartNew()
    while ($true) {
        $held = $Settings['agent_catalog_run_lockfile'], $Settings['ssl_lockfile'] | Where-Object { Test-AgentLock $_ } | Select-Object -First 1
        if (-not $held -or $waiting.Elapsed.TotalSeconds -ge $Timeout) {
            return $held
        }
        Start-Sleep -Milliseconds 500
    }
}

# Waits for the runs that have started, whether or not they have their lock yet. Returns whether they have ended.
# A run that was not there at the last look is still loading Puppet, and has read nothing.
function Wait-AgentProcess {
    param([int]$Timeout)

    $waiting, $earlier = [Diagnostics.Stopwatch]::StartNew(), $null
    while ($true) {
        $rubies = @(Get-CimInstance -ClassName Win32_Process -Filter "Name = 'ruby.exe'")
        $runs = @($rubies | Where-Object { $_.CommandLine -match 'puppet"?\s+agent\b' } | ForEach-Object { $_.ProcessId })
        if (-not ($runs | Where-Object { $null -eq $earlier -or $_ -in $earlier })) {
            return $true
        }
        if ($waiting.Elapsed.TotalSeconds -ge $Timeout) {
            return $false
        }
        $earlier = $runs
        Start-Sleep -Milliseconds 200
    }
}

# Keeps the agent from starting a run while the Work is done. To pause its service would end it, before Puppet 3.5.
# The lock names the guard, which the Work gets, so it goes stale by itself if the repair is cut off.
# A run that does not end is no reason to leave a node broken, so the Work is then done without the lock.
function Use-AgentLock {
    param([Collections.IDictionary]$Settings, [string]$Ruby, [int]$Timeout, [scriptblock]$Work)

    $lock = $Settings['agent_catalog_run_lockfile']
    $canLock = -not (Wait-Agent $Settings $Timeout) -and [IO.Directory]::Exists([IO.Path]::GetDirectoryName($lock))
    $guard = Start-Guard $Ruby
    try {
        if ($canLock) { [IO.File]::WriteAllText($lock, "$($guard.Id)") }
        & $Work $guard
    }
    finally {
        if ($canLock) { [IO.File]::Delete($lock) }
        Stop-Guard $guard
    }
}

Export-ModuleMember -Function Wait-Agent, Wait-AgentProcess, Use-AgentLock
