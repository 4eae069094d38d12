# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# The node's part in a Puppet repair. The controller has decided what to do; each Invoke-*Step is one step.
#
# A step's Job has the agent's Config and Settings, the module's Params, the quarantine as Store, and what the steps share as Run.

#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.plain
#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.trust
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.ca_reader
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.locks
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.material
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.new_request
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.quarantine
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.service
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.settings

# Adds each step's result to Results, until a step throws.
function Invoke-Repair {
    param([Collections.IDictionary]$Params, [Collections.Generic.List[object]]$Results)

    $run = @{ Credential = $null }
    try {
        foreach ($name in @($Params.step) + $Params.then) {
            $Results.Add([Plain]::Unwrap((Invoke-RepairStep $name $Params $run)))
        }
    }
    finally {
        if ($run.Credential) { $run.Credential.Dispose() }
    }
}

function Invoke-RepairStep {
    param([string]$StepName, [Collections.IDictionary]$Params, [hashtable]$Run)

    $config, $begin = (Read-AgentConfig $Params), ($StepName -eq 'quarantine')
    $settings = $config.Evidence.settings
    if ($settings.certname -cne $Params.name) {
        throw [RepairError]::new("The agent's configuration changed after it was examined.", 'plan_changed')
    }
    if ($begin) {
        Assert-Unchanged $settings $Params
    }
    $root = Get-QuarantineRoot $settings.ssldir
    $job = @{ Config = $config; Settings = $settings; Params = $Params; Run = $Run; PauseMarker = "$root/service-paused" }
    Use-Quarantine $root $Params.holder puppet $Params.name -Begin $begin -Supersedes $Params.supersedes -Step {
        $job.Store = $args[0]
        try {
            switch ($StepName) {
                quarantine { Invoke-QuarantineStep $job }
                request { Invoke-RequestStep $job }
                fetch { Invoke-FetchStep $job }
                install_trust { Invoke-InstallTrustStep $job }
                prove { Invoke-ProveStep $job }
                release { Remove-Lease $job.Store; @{ changed = $false } }
            }
        }
        finally {
            Resume-AgentService $job.PauseMarker
        }
    }
}

# Waits for a running agent, then makes sure that the plan is still about these files.
function Assert-Unchanged {
    param([hashtable]$Settings, [Collections.IDictionary]$Params)

    $lock = Wait-Agent $Settings $Params.lock_timeout
    if ($lock) {
        throw [RepairError]::new("An agent run still holds $lock after $($Params.lock_timeout) s.", 'agent_busy')
    }
    $certificate = Get-CertificateSummary (Read-Material certificates $Settings.hostcert) | Select-Object -First 1
    if ("$(Read-KeySha256 $Settings)" -ne "$($Params.expected.key_sha256)" -or "$($certificate.fingerprint)" -ne "$($Params.expected.fingerprint)") {
        throw [RepairError]::new("The node's key or certificate changed after it was examined.", 'plan_changed')
    }
}

# Does all that can fail on the node while the CA is still untouched.
function Invoke-QuarantineStep {
    param([hashtable]$Job)

    $settings, $params = $Job.Settings, $Job.Params
    $ca = Use-Session $Job ca (New-Trust $params.bundle) { New-CaReader $args[0] }
    if ($ca.Bundle.state -in 'failed', 'missing') {
        throw [RepairError]::new("$($ca.Session.Address) is no use as a CA: $($ca.Bundle.problem).")
    }
    $made = if ($params.identity) {
        New-KeyAndRequest $Job.Config.Evidence $params.identity $ca.Dialect.BareFacts $params.request_script -Public $params.hand_over
    }
    New-Folder ([IO.Path]::Combine($settings.ssldir, 'private_keys')) -Private
    Assert-Room $settings.hostprivkey, $settings.hostcert, $settings.localcacert, $settings.hostcrl
    if ($params.certificate) {
        Save-KeptFile $Job.Store previous-certificate.pem ([Text.Encoding]::ASCII.GetBytes($params.certificate))
    }
    if (-not $made) {
        return @{ changed = $false }
    }
    Save-KeptFile $Job.Store request.pem $made.Request
    # The new key goes in at once, so that an agent which wakes up does not make a third.
    $changes = [ordered]@{}
    $settings.hostcert, $settings.hostcsr, $settings.hostpubkey | ForEach-Object { $changes[$_] = $null }
    $changes[$settings.hostprivkey] = @{ Data = $made.Key; Private = $true }
    $handed = if ($params.hand_over) { [Text.Encoding]::ASCII.GetString($made.Request) } else { $null }
    (Update-AgentFile $Job $changes) + @{ key_sha256 = [X509]::RequestSummary($made.Request).key_sha256; request = $handed }
}

function Invoke-RequestStep {
    param([hashtable]$Job)

    $request, $name = (Read-KeptFile $Job.Store request.pem), $Job.Settings.certname
    Use-Session $Job ca (New-Trust $Job.Params.bundle) {
        $ca = New-CaReader $args[0]
        $reply = Invoke-CaRequest $ca certificate_request $name $request
        if ($reply.Status -ne 200) {
            # The CA may refuse and keep the request all the same, or have it from the agent already.
            $held = @((Read-CaRecord $ca certificate_request $name).request; Get-CertificateSummary (Read-CaRecord $ca certificate $name))
            if ([X509]::RequestSummary($request).key_sha256 -notin $held.key_sha256) {
                # The body of any other answer may quote the request, challenge password included.
                $taken = if ([Text.Encoding]::ASCII.GetString($reply.Body).Contains('already has')) { ' It holds another for this name.' }
                throw [RepairError]::new("The CA refused the request with HTTP $($reply.Status).$taken")
            }
        }
    }
    @{ changed = $true }
}

function Invoke-FetchStep {
    param([hashtable]$Job)

    $certificate, $key = [Text.Encoding]::ASCII.GetBytes($Job.Params.certificate), (Read-KeySha256 $Job.Settings)
    if ($key -and $key -ne [X509]::CertificateSummary([X509]::Certificates($certificate)[0]).key_sha256) {
        throw [RepairError]::new("$($Job.Settings.hostprivkey) is no longer the key that the certificate is for.")
    }
    Update-AgentFile $Job ([ordered]@{ $Job.Settings.hostcert = @{ Data = $certificate }; $Job.Settings.hostcsr = $null })
}

function Invoke-InstallTrustStep {
    param([hashtable]$Job)

    $changes = [ordered]@{}
    if ('bundle' -in $Job.Params.install) {
        $changes[$Job.Settings.localcacert] = @{ Data = [Text.Encoding]::ASCII.GetBytes($Job.Params.bundle) }
    }
    if ('crl' -in $Job.Params.install) {
        $changes[$Job.Settings.hostcrl] = @{ Data = Receive-Crl $Job }
    }
    Update-AgentFile $Job $changes
}

# Asks for the node's own record, checking the server as the agent does. No catalog is compiled.
function Invoke-ProveStep {
    param([hashtable]$Job)

    $settings = $Job.Settings
    $bundle = Read-Material certificates $settings.localcacert
    if (-not $bundle.certificates) {
        throw [RepairError]::new("$($bundle.problem).")
    }
    $trust = [ServerTrust]::new($bundle.certificates)
    if ($settings.certificate_revocation -ne 'false' -and [IO.File]::Exists($settings.hostcrl)) {
        $trust.RequireCrls([NodeFile]::Read($settings.hostcrl, [NodeFile]::CrlLimit), $settings.certificate_revocation -eq 'chain')
    }
    if (-not (Get-JobCredential $Job)) {
        throw [RepairError]::new("$($settings.hostcert) and $($settings.hostprivkey) cannot be loaded as a pair.")
    }
    $dialect = Use-Session $Job ca $trust { (New-CaReader $args[0]).Dialect } -Identify
    $path = $dialect.ProofPath -f [uri]::EscapeDataString($settings.certname), [uri]::EscapeDataString($settings.environment)
    Use-Session $Job server $trust -Identify {
        $status = $args[0].Request('GET', $path, @{ Accept = $dialect.ProofType }, [byte[]]@(), [NodeFile]::PemLimit).Status
        if ($status -in 401, 403) {
            throw [RepairError]::new("$($args[0].Address) does not accept the node as $($settings.certname): HTTP $status.")
        }
    }
    Complete-Quarantine $Job.Store
    @{ changed = $false }
}

function Receive-Crl {
    param([hashtable]$Job)

    # Old masters give their CRL only to a client with a certificate.
    $reply = Use-Session $Job ca (New-Trust $Job.Params.bundle) -Identify {
        Invoke-CaRequest (New-CaReader $args[0]) certificate_revocation_list ca
    }
    if ($reply.Status -ne 200) {
        throw [RepairError]::new("The CA answered HTTP $($reply.Status) when asked for its CRL.")
    }
    # A CRL is dated to the second, and an agent that lags at all refuses one from its future.
    $lag = ([X509]::CrlSummaries($reply.Body, @()) | ForEach-Object { $_.this_update } | Measure-Object -Maximum).Maximum - [Plain]::Now()
    if ($lag -gt $Job.Params.max_lag) {
        throw [RepairError]::new("The CA's CRL lies $([long]$lag) s in this node's future. Fix the clock first.")
    }
    if ($lag -gt 0) {
        Start-Sleep -Milliseconds ([int]($lag * 1000) + 1)
    }
    , [Pem]::Only($reply.Body, [Pem]::Crl)
}

# Windows does not replace a file that a run has open, so the service starts none meanwhile.
function Update-AgentFile {
    param([hashtable]$Job, [Collections.IDictionary]$Change)

    Suspend-AgentService $Job.PauseMarker
    $null = Wait-Agent $Job.Settings $Job.Params.lock_timeout
    $files = @(Update-File $Job.Store $Change)
    @{ changed = $files.Count -gt 0; files = $files; quarantine = if ($files) { $Job.Store.Path } else { $null } }
}

function New-Trust {
    param([string]$Bundle)

    [ServerTrust]::new([X509]::Certificates([Text.Encoding]::ASCII.GetBytes($Bundle)))
}

# Gives Work a session with the agent's ca or server.
function Use-Session {
    param([hashtable]$Job, [string]$Role, $Trust, [scriptblock]$Work, [switch]$Identify)

    $credential = if ($Identify) { Get-JobCredential $Job }
    $session = New-AgentSession $Job.Config $Job.Params[$Role] $Job.Params.timeout $credential $Trust
    try {
        & $Work $session
    }
    finally {
        $session.Dispose()
    }
}

# The .NET Framework goes on using the first import of a certificate, so there is one for the whole run.
function Get-JobCredential {
    param([hashtable]$Job)

    if (-not $Job.Run.Credential) {
        $Job.Run.Credential = Import-AgentCredential $Job.Settings
    }
    $Job.Run.Credential
}

function Read-KeySha256 {
    param([hashtable]$Settings)

    (Read-Material sha256 $Settings.hostprivkey -Password (Read-Password $Settings.passfile)).sha256
}

Export-ModuleMember -Function Invoke-Repair
