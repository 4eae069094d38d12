# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# Read a Puppet CA's public records. Each has a state (present, missing, denied or failed) and a problem.

#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.files
#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.https
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.material

# The proof is a request that auth.conf allows only to the holder of the name's certificate: {0} is that name, {1} the environment.
$CurrentDialect = @{
    CaPrefix = '/puppet-ca/v1'
    PemType = 'text/plain'
    ProofPath = '/puppet/v3/node/{0}?environment={1}'
    ProofType = 'application/json, text/pson'
    # Whether trusted facts are bare text, where later versions have a DER UTF8String.
    BareFacts = $false
}
$Puppet3Dialect = @{ CaPrefix = '/production'; PemType = 's'; ProofPath = '/{1}/node/{0}'; ProofType = 'pson'; BareFacts = $true }
$Fields = @{ certificate = 'certificates'; certificate_request = 'request'; certificate_revocation_list = 'crls' }

# Reads the CA's own certificates, which tells its dialect and time. Throws ConnectionProblem.
function New-CaReader {
    param($Session)

    $reader = @{ Session = $Session; Dialect = $CurrentDialect; Lost = $null }
    $reply = Invoke-CaRequest $reader certificate ca
    # A Puppet 3 master reads "puppet-ca" as an environment, and rejects it with one of these.
    if ($reply.Status -in 400, 403, 404) {
        $older = Invoke-CaRequest @{ Session = $Session; Dialect = $Puppet3Dialect } certificate ca
        if ($older.Status -eq 200) {
            $reply, $reader.Dialect = $older, $Puppet3Dialect
        }
    }
    $reader + @{ Time = $reply.Time; Bundle = ConvertTo-CaRecord 'its own certificate' $reply certificates }
}

# A GET, or with a body a PUT.
function Invoke-CaRequest {
    param([hashtable]$Reader, [string]$Kind, [string]$Name, [byte[]]$Body = @())

    $method, $headers = 'GET', @{ Accept = $Reader.Dialect.PemType }
    if ($Body.Length) {
        $method, $headers['Content-Type'] = 'PUT', 'text/plain'
    }
    $limit = if ($Fields[$Kind] -eq 'crls') { [NodeFile]::CrlLimit } else { [NodeFile]::PemLimit }
    $Reader.Session.Request($method, "$($Reader.Dialect.CaPrefix)/$Kind/$([uri]::EscapeDataString($Name))", $headers, $Body, $limit)
}

function Read-CaRecord {
    param([hashtable]$Reader, [string]$Kind, [string]$Name, [string[]]$Serial = @())

    # After one timeout the others are not sat out too.
    if (-not $Reader.Lost) {
        try {
            $record = ConvertTo-CaRecord "$Kind/$Name" (Invoke-CaRequest $Reader $Kind $Name) $Fields[$Kind] $Serial
            if ($record.certificates) {
                $record.certificates = @($record.certificates[0])
            }
            return $record
        }
        catch [ConnectionProblem] {
            $Reader.Lost = $_.Exception.Message
        }
    }
    @{ state = 'failed'; problem = "asked for $Kind/$Name, $($Reader.Lost)"; $Fields[$Kind] = $null }
}

function ConvertTo-CaRecord {
    param([string]$What, $Reply, [string]$Field, [string[]]$Serial = @())

    if ($Reply.Status -ne 200) {
        $state = switch ($Reply.Status) { 404 { 'missing' } 401 { 'denied' } 403 { 'denied' } default { 'failed' } }
        return @{ state = $state; problem = "asked for $What, it answered HTTP $($Reply.Status)"; $Field = $null }
    }
    try {
        @{ state = 'present'; problem = $null; $Field = ConvertTo-Summary $Field $Reply.Body $Serial }
    }
    catch [DerError] {
        @{ state = 'failed'; problem = "its answer for $What is unusable: $($_.Exception.Message)"; $Field = $null }
    }
}

Export-ModuleMember -Function New-CaReader, Invoke-CaRequest, Read-CaRecord
