# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# A Windows node's part in a Puppet repair. _puppet/step_types.py describes the steps' arguments and results.
#
# The controller says which files a step concerns, and ruby/steps.rb makes and proves their content. Here is only what
# differs from other platforms: the agent's lock and service, ACLs, and the way to replace a file.
# A step's Job has its Arguments, the agent's Settings, the Agent, the Script, and the quarantine as Store.

#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.files
#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.problems
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.agent
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.folders
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.layouts
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.locks
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.quarantine
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.service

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
            request { $null = Invoke-Ruby $job submit; @{ changed = $true } }
            fetch { Invoke-FetchStep $job }
            prove { $null = Invoke-Ruby $job prove $job.Arguments['max_lag']; @{ changed = $false } }
            swap { Wait-Move $job; Install-StagedFile $job }
            install_trust { Install-StagedFile $job }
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
        if ((Get-Digest $path) -ne "$($digests[$path])") {
            throw [RepairError]::new("$path changed after the node was examined.", 'plan_changed')
        }
    }
}

function Get-Digest {
    param([string]$Path)

    try { [NodeFile]::Sha256([NodeFile]::Read((Get-FullPath $Path), [NodeFile]::CrlLimit)) } catch [FileProblem] { '' }
}

# A run that has read the old puppet.conf must not meet the new files.
function Wait-Move {
    param([hashtable]$Job)

    $arguments, $path = $Job.Arguments, $Job.Settings['config']
    if (-not ($arguments['files'] | Where-Object { $_['setting'] -eq 'config' })) {
        return
    }
    if (-not (Wait-AgentProcess $arguments['lock_timeout'])) {
        throw [RepairError]::new("An agent run has not ended after $($arguments['lock_timeout']) s. It keeps its old server for now.")
    }
    if ((Get-Digest $path) -ne "$($arguments['config_digest'])") {
        throw [RepairError]::new("$path changed after the node was examined.")
    }
}

# Does all that can fail on the node while the CA is still untouched.
function Invoke-QuarantineStep {
    param([hashtable]$Job)

    $arguments, $store = $Job.Arguments, $Job.Store
    $made = @{ keep = @{}; sizes = @{}; result = @{ changed = $false } }
    if ($arguments['needs_ruby']) {
        $made = Invoke-Ruby $Job prepare $SecondsForAKey
    }
    $kept = [ordered]@{}
    foreach ($texts in $arguments['keep'], $made['keep']) {
        $texts.Keys | ForEach-Object { $kept[$_] = [Text.Encoding]::UTF8.GetBytes($texts[$_]) }
    }
    if ($arguments['staged_key']) {
        $kept[[IO.Path]::GetFileName($arguments['staged_key'])] = Read-PrivateFile (Get-FullPath $arguments['staged_key'])
    }
    if ($arguments['files']) {
        New-Folder (Get-FullPath "$($Job.Settings['ssldir'])/private_keys") -Private
        $contents = Get-NewContent $Job { New-Placeholder (Get-RehearsedSize $args[0] $made['sizes']) }
        $alsoKept = @($kept.Keys | ForEach-Object { $kept[$_].Length })
        Use-AgentFile $Job { Invoke-Rehearsal $store $contents $args[0] $alsoKept }
    }
    $store.Manifest.goal = $arguments['goal']
    Save-Manifest $store
    $kept.Keys | ForEach-Object { Save-KeptFile $store $_ $kept[$_] }
    $made['result']
}

function Get-RehearsedSize {
    param([Collections.IDictionary]$File, [hashtable]$Measured)

    $present = [IO.FileInfo]::new((Get-FullPath $File['path']))
    $sizes = $Measured[$File['setting']], $File['size'], $(if ($present.Exists) { $present.Length })
    [int]($sizes | Where-Object { $_ } | Select-Object -First 1) + $File['growth']
}

function Invoke-FetchStep {
    param([hashtable]$Job)

    Save-KeptFile $Job.Store $Job.Arguments['files'][0]['staged'] ([Text.Encoding]::UTF8.GetBytes($Job.Arguments['certificate']))
    @{ changed = $true }
}

function Install-StagedFile {
    param([hashtable]$Job)

    $contents = Get-NewContent $Job { Read-PrivateFile ([IO.Path]::Combine($Job.Store.Path, $args[0]['staged'])) }
    $replaced = @(Use-AgentFile $Job { Update-File $Job.Store $contents $args[0] })
    @{ changed = $replaced.Count -gt 0; quarantine = if ($replaced) { $Job.Store.Path } else { $null } }
}

# What becomes of the agent's files, by their paths. DataOf gives the new data for one of the step's files.
function Get-NewContent {
    param([hashtable]$Job, [scriptblock]$DataOf)

    $byPath = [ordered]@{}
    foreach ($file in $Job.Arguments['files']) {
        if ($file['outdates']) {
            $byPath[(Get-FullPath $file['outdates'])] = $null
        }
        $byPath[(Get-FullPath $file['path'])] = @{ Data = & $DataOf $file; Private = $file['is_private'] }
    }
    $byPath
}

# Windows does not replace a file that a run has open.
function Use-AgentFile {
    param([hashtable]$Job, [scriptblock]$Work)

    if (-not $Job.Agent.Evidence.ruby) {
        throw [RepairError]::new("The agent's Ruby was not found. Is Puppet installed?")
    }
    Use-AgentLock $Job.Settings $Job.Agent.Evidence.ruby $Job.Arguments['lock_timeout'] $Work
}

function Invoke-Ruby {
    param([hashtable]$Job, [string]$Command, [int]$MoreSeconds = 0)

    $order = @{ command = $Command; quarantine = $Job.Store.Path }
    foreach ($name in $Job.Arguments.Keys) {
        $order[$name] = $Job.Arguments[$name]
    }
    Invoke-AgentScript $Job.Agent $Job.Script $order (60 + 4 * $Job.Arguments['timeout'] + $MoreSeconds)
}

Export-ModuleMember -Function Invoke-RepairStep
