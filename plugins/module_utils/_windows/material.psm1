# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# Evidence about a certificate, key or request that a task names. It needs no Puppet.
# Each result has path, state and problem. The state is present, damaged, or that of a FileProblem.

#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.files
#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.keys
#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.x509
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.layouts
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.programs

function Read-Material {
    param([string]$Field, [string]$Path, [string]$Password)

    $evidence = @{ path = $Path; state = 'present'; problem = $null; $Field = $null }
    try {
        $data = [NodeFile]::Read($Path, [NodeFile]::PemLimit)
        $evidence[$Field] = switch ($Field) {
            certificates { , [X509]::Certificates($data) }
            request { @{ key_sha256 = [X509]::RequestKeySha256($data) } }
            sha256 { Get-KeySha256 $data $Password }
        }
    }
    catch [FileProblem] {
        $evidence.state, $evidence.problem = $_.Exception.State, $_.Exception.Message
    }
    catch [DerError] {
        $evidence.state, $evidence.problem = 'damaged', "$Path is unusable: $($_.Exception.Message)"
    }
    $evidence
}

# The agent reads it in text mode.
function Read-Password {
    param([string]$Path)

    try {
        [Text.Encoding]::UTF8.GetString([NodeFile]::Read($Path, [NodeFile]::PemLimit)).Replace("`r`n", "`n")
    }
    catch [FileProblem] {
        if ($_.Exception.State -ne 'missing') { throw }
    }
}

# Null if only OpenSSL can read the key, and the node has none.
function Get-KeySha256 {
    param([byte[]]$Data, [string]$Password)

    try {
        $public = [PrivateKey]::PublicHalf([Pem]::Blocks($Data, [Pem]::PrivateKey)[0])
    }
    catch [EncryptedPem] {
        if (-not $Password) {
            throw [DerError]::new('it is encrypted, and there is no password for it')
        }
    }
    if (-not $public) {
        $public = Get-PublicHalfWithOpenSsl $Data $Password
    }
    if ($public) { [X509]::Sha256($public) } else { $null }
}

function Get-PublicHalfWithOpenSsl {
    param([byte[]]$Data, [string]$Password)

    $installation = Find-Installation (Get-AgentService)
    $openssl = Find-AgentProgram openssl.exe $installation
    if (-not $openssl) {
        return
    }
    # The environment, unlike the command line, is hidden from other users. Windows has no empty variables.
    $environment = (Get-AgentEnvironment $installation) + @{ KEY_PASSWORD = if ($Password) { $Password } else { 'none' } }
    $output = Invoke-Program $openssl 'pkey -pubout -passin env:KEY_PASSWORD' -InputBytes $Data -Environment $environment
    if ($output.Succeeded) {
        return , [Pem]::Blocks([Text.Encoding]::ASCII.GetBytes($output.Text), 'PUBLIC KEY')[0]
    }
    if ($output.Ran) {
        throw [DerError]::new('OpenSSL cannot open it' + $(if ($Password) { ' with its password' }))
    }
}

function Get-FileEvidence {
    param([Collections.IDictionary]$Paths)

    $evidence = @{}
    if ($Paths['cert']) { $evidence.cert = Read-Material certificates $Paths['cert'] }
    if ($Paths['csr']) { $evidence.request = Read-Material request $Paths['csr'] }
    if ($Paths['key']) {
        $password = if ($Paths['passfile']) { Read-Password $Paths['passfile'] }
        $evidence.key = Read-Material sha256 $Paths['key'] -Password $password
    }
    $evidence
}

Export-ModuleMember -Function Get-FileEvidence
