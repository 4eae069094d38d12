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
$Staged.config = 'new-puppet.conf'
# The public key and the request that the agent may have saved go with the old key and certificate.
$Outdates = @{ hostprivkey = 'hostpubkey'; hostcert = 'hostcsr' }
$SecondsForAKey = 300
# What the CA adds to a request to make a certificate, or to its CRL while a repair runs, with room to spare.
$GrowthBytes = 4096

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

    try { [X509]::Sha256([NodeFile]::Read((Get-FullPath $Path), [NodeFile]::CrlLimit)) } catch [FileProblem] { '' }
}

# A run that has read the old puppet.conf must not meet the new files.
function Wait-Move {
    param([hashtable]$Job)

    $arguments, $path = $Job.Arguments, $Job.Settings['config']
    if ('config' -notin $arguments['staged']) {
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
    New-Folder (Get-FullPath "$($Job.Settings['ssldir'])/private_keys") -Private
    $made, $measure = @{}, ('hostcrl' -in $arguments['rehearse'])
    if ($arguments['identity'] -or $measure) {
        $made = Invoke-Ruby $Job prepare $SecondsForAKey @{ measure_crl = $measure }
    }
    Test-Swap $Job $made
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
    if (-not $arguments['identity']) {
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
    foreach ($name in $Staged.Keys | Where-Object { $_ -ne 'config' -or $_ -in $names }) {
        $files[$name] = if ($name -in $names) { "$($Job.Store.Path)/$($Staged[$name])" } else { $Job.Settings[$name] }
    }
    $crl = if ('hostcrl' -in $names) { $files.hostcrl } else { $null }
    $null = Invoke-Ruby $Job prove $Job.Arguments['max_lag'] @{ files = $files; crl_file = $crl }
    @{ changed = $false }
}

function Install-StagedFile {
    param([hashtable]$Job)

    $contents = Get-NewContent $Job $Job.Arguments['staged'] { Read-PrivateFile ([IO.Path]::Combine($Job.Store.Path, $Staged[$args[0]])) }
    $files = @(Use-AgentFile $Job { Update-File $Job.Store $contents $args[0] })
    @{ changed = $files.Count -gt 0; quarantine = if ($files) { $Job.Store.Path } else { $null } }
}

function Test-Swap {
    param([hashtable]$Job, [hashtable]$Made)

    $crl = if ($Made['crl_bytes']) { $Made['crl_bytes'] } else { Get-FileSize $Job hostcrl }
    $sizes = @{
        hostprivkey = if ($Made['key']) { $Made['key'].Length } else { $GrowthBytes }
        hostcert = [Math]::Max("$($Made['request'])".Length, (Get-FileSize $Job hostcert)) + $GrowthBytes
        localcacert = "$($Job.Arguments['bundle'])".Length
        hostcrl = $crl + $GrowthBytes
    }
    if ($Job.Settings['config']) {
        $sizes.config = (Get-FileSize $Job config) + $GrowthBytes
    }
    $contents = Get-NewContent $Job $Job.Arguments['rehearse'] { New-Placeholder $sizes[$args[0]] }
    # The request, the previous certificate, the ticket and the goal.
    $alsoKept = $sizes.hostcert, $sizes.hostcert, $GrowthBytes, $GrowthBytes
    Use-AgentFile $Job { Invoke-Rehearsal $Job.Store $contents $args[0] $alsoKept }
}

function Get-FileSize {
    param([hashtable]$Job, [string]$Setting)

    $file = [IO.FileInfo]::new((Get-FullPath $Job.Settings[$Setting]))
    if ($file.Exists) { [int]$file.Length } else { 0 }
}

# What becomes of the agent's files, by their paths. DataOf gives the new data for the name of a setting.
function Get-NewContent {
    param([hashtable]$Job, [string[]]$Setting, [scriptblock]$DataOf)

    $byPath = [ordered]@{}
    foreach ($name in $Setting) {
        if ($Outdates[$name]) {
            $byPath[(Get-FullPath $Job.Settings[$Outdates[$name]])] = $null
        }
        $byPath[(Get-FullPath $Job.Settings[$name])] = @{ Data = & $DataOf $name; Private = $name -eq 'hostprivkey' }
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
