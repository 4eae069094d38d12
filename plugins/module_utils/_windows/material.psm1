# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# Evidence about one certificate, key, request or CRL file.
# Each result has path, state and problem. The state is present, damaged, or that of a FileProblem.

#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.credential
#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.files
#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.keys
#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.x509
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.layouts
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.programs

# What the evidence field of that name holds for a file or an answer of the CA. Throws DerError.
function ConvertTo-Summary {
    param([string]$Field, [byte[]]$Data, [string[]]$Serial = @(), [string]$Password)

    switch ($Field) {
        certificates { , [X509]::Certificates($Data) }
        request { [X509]::RequestSummary($Data) }
        crls { , [X509]::CrlSummaries($Data, $Serial) }
        sha256 { Get-KeySha256 $Data $Password }
    }
}

function Read-Material {
    param([string]$Field, [string]$Path, [string[]]$Serial = @(), [string]$Password)

    $evidence = @{ path = $Path; state = 'present'; problem = $null; $Field = $null }
    try {
        $data = [NodeFile]::Read($Path, $(if ($Field -eq 'crls') { [NodeFile]::CrlLimit } else { [NodeFile]::PemLimit }))
        $evidence[$Field] = ConvertTo-Summary $Field $data $Serial $Password
    }
    catch [FileProblem] {
        $evidence.state, $evidence.problem = $_.Exception.State, $_.Exception.Message
    }
    catch [DerError] {
        $evidence.state, $evidence.problem = 'damaged', "$Path is unusable: $($_.Exception.Message)"
    }
    $evidence
}

# The summaries of the readable certificates in these pieces of evidence.
function Get-CertificateSummary {
    param([hashtable[]]$Holder)

    foreach ($encoded in $Holder | ForEach-Object { $_.certificates } | Where-Object { $_ }) {
        try {
            [X509]::CertificateSummary($encoded)
        }
        catch [DerError] {
            continue  # The controller reports it.
        }
    }
}

function Read-Password {
    param([string]$Path)

    try {
        # The agent reads it in text mode.
        [Text.Encoding]::UTF8.GetString([NodeFile]::Read($Path, [NodeFile]::PemLimit)).Replace("`r`n", "`n")
    }
    catch [FileProblem] {
        if ($_.Exception.State -ne 'missing') { throw }
    }
}

# Null if the key is of a kind that only OpenSSL knows, or is encrypted and the node has no OpenSSL.
function ConvertTo-PrivateKey {
    param([byte[]]$Data, [string]$Password)

    try {
        [PrivateKey]::Read([Pem]::Blocks($Data, [Pem]::PrivateKey)[0])
    }
    catch [EncryptedPem] {
        if (-not $Password) {
            throw [DerError]::new('it is encrypted, and there is no password for it')
        }
        Convert-KeyWithOpenSsl $Data $Password -Kind ([Pem]::PrivateKey) | ForEach-Object { [PrivateKey]::Read($_) }
    }
}

function Get-KeySha256 {
    param([byte[]]$Data, [string]$Password)

    $key = ConvertTo-PrivateKey $Data $Password
    $public = if ($key) { , $key.PublicHalf } else { , (Convert-KeyWithOpenSsl $Data $Password -Kind 'PUBLIC KEY' -Flag '-pubout') }
    if ($public) { [X509]::Sha256($public) } else { $null }
}

function Convert-KeyWithOpenSsl {
    param([byte[]]$Data, [string]$Password, [string]$Kind, [string]$Flag)

    $openssl = Find-AgentProgram openssl.exe
    if (-not $openssl) {
        return
    }
    # The environment, unlike the command line, is hidden from other users. Windows has no empty variables.
    $environment = (Get-AgentEnvironment) + @{ KEY_PASSWORD = if ($Password) { $Password } else { 'none' } }
    $output = Invoke-Program $openssl "pkey $Flag -passin env:KEY_PASSWORD" -InputBytes $Data -Environment $environment
    if ($output.Succeeded) {
        return , [Pem]::Blocks([Text.Encoding]::ASCII.GetBytes($output.Text), $Kind)[0]
    }
    if ($output.Ran) {
        throw [DerError]::new('OpenSSL cannot open it' + $(if ($Password) { ' with its password' }))
    }
}

# The agent's certificate and key for a TLS client, or null. The caller disposes of it.
function Import-AgentCredential {
    param([hashtable]$Settings)

    try {
        $key = ConvertTo-PrivateKey ([NodeFile]::Read($Settings.hostprivkey, [NodeFile]::PemLimit)) (Read-Password $Settings.passfile)
        [ClientCredential]::Load([X509]::Certificates([NodeFile]::Read($Settings.hostcert, [NodeFile]::PemLimit))[0], $key)
    }
    catch [FileProblem], [DerError] {
        $null
    }
}

Export-ModuleMember -Function ConvertTo-Summary, Read-Material, Get-CertificateSummary, Read-Password, Import-AgentCredential
