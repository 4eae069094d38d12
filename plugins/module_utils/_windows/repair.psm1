# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# The node's part in a Puppet repair. Each Invoke-*Step is one step, and _puppet/repair.py has its twin.
#
# Everything new waits in the quarantine folder until the agent's library has proved it.
# A step's Job has its Arguments, the agent's Settings, the Agent, the Script, and the quarantine as Store.

#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.x509
#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.files
#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.plain
#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.problems
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.agent
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.folders
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.layouts
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.locks
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.quarantine
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.service

$Staged = @{ hostprivkey = 'new-key.pem'; hostcert = 'new-certificate.pem'; localcacert = 'new-bundle.pem'; hostcrl = 'new-crl.pem' }
$SecondsForAKey = 300

function Invoke-RepairStep {
    param([string]$StepName, [Collections.IDictionary]$Arguments, [string]$Script)

    $settings, $begins = $Arguments['settings'], ($StepName -eq 'quarantine')
    $agent = Find-Agent $Arguments['puppet_config'] $Arguments['puppet_settings']
    $job = @{ Arguments = $Arguments; Settings = $settings; Agent = $agent; Script = $Script }
    if ($begins) {
        Assert-Unchanged $job
    }
    $root = [IO.Path]::GetFullPath([IO.Path]::Combine($settings['ssldir'], '..', 'nodecert-quarantine'))
    Use-Quarantine $root $Arguments['holder'] puppet $settings['certname'] -Begin $begins -Supersedes $Arguments['supersedes'] -Step {
        $job.Store = $args[0]
        Resume-AgentService "$root/service-paused"
        switch ($StepName) {
            quarantine { Invoke-QuarantineStep $job }
            request { Invoke-RequestStep $job }
            fetch { Invoke-FetchStep $job }
            prove { Invoke-ProveStep $job }
            swap { Invoke-SwapStep $job }
            install_trust { Install-StagedFile $job @() }
            finish { @{ changed = $false } }
            release { Remove-Lease $job.Store; @{ changed = $false } }
            default { throw [RepairError]::new("The puppet agent has no step $StepName on the node.") }
        }
        if ($job.Arguments['is_last']) {
            Complete-Quarantine $job.Store
        }
    }
}

# Waits for a running agent, then makes sure that the plan is still about these files.
function Assert-Unchanged {
    param([hashtable]$Job)

    $timeout, $digests = $Job.Arguments['lock_timeout'], $Job.Arguments['digests']
    $lock = Wait-Agent $Job.Settings $timeout
    if ($lock) {
        throw [RepairError]::new("An agent run still holds $lock after $timeout s.", 'agent_busy')
    }
    foreach ($path in $digests.Keys) {
        $digest = try { [X509]::Sha256([NodeFile]::Read((Get-FullPath $path), [NodeFile]::CrlLimit)) } catch [FileProblem] { $null }
        if ("$digest" -ne "$($digests[$path])") {
            throw [RepairError]::new("$path changed after the node was examined.", 'plan_changed')
        }
    }
}

# Does all that can fail on the node while the CA is still untouched.
function Invoke-QuarantineStep {
    param([hashtable]$Job)

    $arguments, $store = $Job.Arguments, $Job.Store
    New-Folder (Get-FullPath "$($Job.Settings['ssldir'])/private_keys") -Private
    Assert-Room @($Staged.Keys | ForEach-Object { Get-FullPath $Job.Settings[$_] })
    $made = if ($arguments['identity']) { Invoke-Ruby $Job prepare $SecondsForAKey }
    if ($arguments['goal']) {
        Save-KeptText $store goal.json (ConvertTo-Json -InputObject $arguments['goal'] -Depth 20)
    }
    Save-Manifest $store
    if ($arguments['previous_certificate']) {
        Save-KeptText $store previous-certificate.pem $arguments['previous_certificate']
    }
    if ($arguments['ticket']) {
        Save-KeptText $store ticket.json (ConvertTo-Json -InputObject $arguments['ticket'])
    }
    if ($arguments['staged_key']) {
        Save-KeptFile $store $Staged.hostprivkey (Read-PrivateFile (Get-FullPath $arguments['staged_key']))
    }
    if (-not $made) {
        return @{ changed = $false }
    }
    Save-KeptText $store $Staged.hostprivkey $made['key']
    Save-KeptText $store request.pem $made['request']
    $request = if ($arguments['hand_over']) { $made['request'] } else { $null }
    @{ changed = $true; key_sha256 = $made['key_sha256']; request = $request; quarantine = $store.Path }
}

function Invoke-RequestStep {
    param([hashtable]$Job)

    $null = Invoke-Ruby $Job submit -More @{ request_file = "$($Job.Store.Path)/request.pem" }
    @{ changed = $true }
}

function Invoke-FetchStep {
    param([hashtable]$Job)

    Save-KeptText $Job.Store $Staged.hostcert $Job.Arguments['certificate']
    @{ changed = $true }
}

# The argument staged names the files that are to be replaced. For the others, the agent's present ones are tried.
function Invoke-ProveStep {
    param([hashtable]$Job)

    $names, $files = $Job.Arguments['staged'], @{}
    if ('localcacert' -in $names) {
        Save-KeptText $Job.Store $Staged.localcacert $Job.Arguments['bundle']
    }
    foreach ($name in $Staged.Keys) {
        $files[$name] = if ($name -in $names) { "$($Job.Store.Path)/$($Staged[$name])" } else { $Job.Settings[$name] }
    }
    $crl = if ('hostcrl' -in $names) { $files.hostcrl } else { $null }
    $null = Invoke-Ruby $Job prove $Job.Arguments['max_lag'] @{ files = $files; crl_file = $crl }
    @{ changed = $false }
}

function Invoke-SwapStep {
    param([hashtable]$Job)

    # The request and the public key that the agent may have saved are those of the old key.
    $outdated = if ('hostprivkey' -in $Job.Arguments['staged']) { 'hostcsr', 'hostpubkey' } else { 'hostcsr' }
    Install-StagedFile $Job $outdated
}

function Install-StagedFile {
    param([hashtable]$Job, [string[]]$Outdated)

    $changes = [ordered]@{}
    foreach ($name in $Job.Arguments['staged']) {
        $data = Read-PrivateFile ([IO.Path]::Combine($Job.Store.Path, $Staged[$name]))
        $changes[(Get-FullPath $Job.Settings[$name])] = @{ Data = $data; Private = $name -eq 'hostprivkey' }
    }
    foreach ($name in $Outdated) {
        $changes[(Get-FullPath $Job.Settings[$name])] = $null
    }
    # Windows does not replace a file that a run has open.
    $lock = Enter-AgentLock $Job.Settings $Job.Agent.Evidence.ruby $Job.Arguments['lock_timeout']
    try {
        $files = @(Update-File $Job.Store $changes)
    }
    finally {
        Exit-AgentLock $lock
    }
    @{ changed = $files.Count -gt 0; quarantine = if ($files) { $Job.Store.Path } else { $null } }
}

function Save-KeptText {
    param([hashtable]$Store, [string]$Name, [string]$Text)

    Save-KeptFile $Store $Name ([Text.Encoding]::UTF8.GetBytes($Text))
}

function Invoke-Ruby {
    param([hashtable]$Job, [string]$Command, [int]$MoreSeconds = 0, [hashtable]$More = @{})

    $order = $More + @{ command = $Command }
    foreach ($name in $Job.Arguments.Keys) {
        $order[$name] = $Job.Arguments[$name]
    }
    Invoke-AgentScript $Job.Agent $Job.Script $order (60 + 4 * $Job.Arguments['timeout'] + $MoreSeconds)
}

Export-ModuleMember -Function Invoke-RepairStep
