# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# Gather the evidence about a Puppet agent: its files, its handshake, and its CA's public record.

#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.ca_reader
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.csr_attributes
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.handshake
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.journal
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.locks
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.material
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.routes

function Get-PuppetEvidence {
    param([hashtable]$Config, [bool]$Authority, [int]$Timeout)

    if ($Config.Evidence.state -ne 'ok') {
        return @{ config = $Config.Evidence }
    }
    $settings = $Config.Evidence.settings
    try {
        $password = Read-Password $settings.passfile
    }
    catch [FileProblem] {
        $Config.Evidence.state, $Config.Evidence.problem = 'unreadable', $_.Exception.Message
        return @{ config = $Config.Evidence }
    }

    $evidence = @{
        config = $Config.Evidence
        cert = Read-Material certificates $settings.hostcert
        key = Read-Material sha256 $settings.hostprivkey -Password $password
        request = Read-Material request $settings.hostcsr
        bundle = Read-Material certificates $settings.localcacert
        extension_requests = Read-ExtensionRequest $settings.csr_attributes
        disabled = Get-DisabledReason $settings $Config.Service
        infrastructure = @([IO.Path]::Combine($settings.cadir, 'ca_key.pem') | Where-Object { [IO.File]::Exists($_) })
        quarantine = Read-Journal (Get-QuarantineRoot $settings.ssldir) $settings.certname
        ca_handshake = $null
        server_handshake = $null
        authority = $null
    }
    if ($Authority) {
        Add-ServerEvidence $evidence $Config $Timeout
    }
    $evidence.crl = Read-Material crls $settings.hostcrl -Serial @(Get-Serial $evidence $evidence.authority.certificate)
    $evidence
}

# The serials to look for on a CRL: the node's, its CAs', and that of the certificate which the CA holds.
function Get-Serial {
    param([hashtable]$Evidence, [hashtable]$Held)

    Get-CertificateSummary $Evidence.cert, $Evidence.bundle, $Held | ForEach-Object { $_['serial'] }
}

function Add-ServerEvidence {
    param([hashtable]$Evidence, [hashtable]$Config, [int]$Timeout)

    $hasPair = $Evidence.cert.state -eq 'present' -and $Evidence.key.state -eq 'present'
    $credential = if ($hasPair) { Import-AgentCredential $Config.Evidence.settings }
    $fits = $hasPair -and $Evidence.key.sha256 -eq (Get-CertificateSummary $Evidence.cert | Select-Object -First 1).key_sha256
    # That Windows does not take a pair says nothing about the agent, which has its own OpenSSL.
    $lacking = if ($fits) { 'local_limit' } elseif ($hasPair) { 'not_loaded' } else { 'not_sent' }
    $dialling = @{ Config = $Config; Timeout = $Timeout; Credential = $credential; Lacking = $lacking; Tried = @{} }
    try {
        $ca = Find-AnsweringRoute @dialling -Route $Config.Evidence.ca_routes -FirstRequest { New-CaReader $args[0] }
        $Evidence.ca_handshake = $ca.Evidence
        if ($ca.Answer) {
            $Evidence.authority = Read-AuthorityRecord $ca.Answer $Evidence
            $ca.Answer.Session.Dispose()
        }
        $server = Find-AnsweringRoute @dialling -Route $Config.Evidence.server_routes -FirstRequest { Get-ServerStatus $args[0] }
        if ($server -ne $ca) {
            $Evidence.server_handshake = $server.Evidence
        }
    }
    finally {
        if ($credential) { $credential.Dispose() }
    }
}

# The outcome of the first route that answers, or else of the first. None is dialled twice.
function Find-AnsweringRoute {
    param([hashtable]$Config, [int]$Timeout, $Credential, [string]$Lacking, [hashtable]$Tried, [hashtable[]]$Route, [scriptblock]$FirstRequest)

    $first = $null
    $ifAvailable = {
        # With a server_list, the agent passes over a server that is starting or stopping.
        if ($Route.Count -gt 1 -and ($status = Get-ServerStatus $args[0]) -ge 500) {
            throw [ConnectionProblem]::new('http', 'unavailable', "its status is HTTP $status")
        }
        & $FirstRequest $args[0]
    }
    foreach ($each in $Route) {
        $address = "$($each.host):$($each.port)"
        if (-not $Tried[$address]) {
            $Tried[$address] = Test-Handshake (New-AgentSession $Config $each $Timeout $Credential) $ifAvailable $Lacking
        }
        if (-not $Tried[$address].Evidence.reason) {
            return $Tried[$address]
        }
        if (-not $first) { $first = $Tried[$address] }
    }
    $first
}

function Get-ServerStatus {
    param($Session)

    $Session.Request('GET', '/status/v1/simple', @{ Accept = '*/*' }, [byte[]]@(), [NodeFile]::PemLimit).Status
}

function Read-AuthorityRecord {
    param([hashtable]$Reader, [hashtable]$Evidence)

    $name = $Evidence.config.settings.certname
    $held = Read-CaRecord $Reader certificate $name
    # A CA that holds this very certificate has no request that matters, and a healthy node saves a call.
    $settled = $held.certificates -and $held.certificates[0] -ceq @($Evidence.cert.certificates)[0]
    @{
        time = $Reader.Time
        bundle = $Reader.Bundle
        certificate = $held
        request = if ($settled) { @{ state = 'missing'; problem = $null; request = $null } } else { Read-CaRecord $Reader certificate_request $name }
        crl = Read-CaRecord $Reader certificate_revocation_list ca -Serial @(Get-Serial $Evidence $held)
    }
}

Export-ModuleMember -Function Get-PuppetEvidence
