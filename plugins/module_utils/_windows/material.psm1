# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# Evidence about a certificate, key or request that a task names, as _node/evidence.py describes it.
#
# It needs no Puppet, and so no Ruby. The .NET Framework reads neither PEM nor these keys, and a key must not leave the
# node. So its public numbers are cut out here. DER is handled as hex, which PowerShell can slice and match.

#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.files
#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.problems
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.layouts
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.programs

$MaxBlocks, $MaxFields = 500, 32
$DerHead = [regex]'\G(?<tag>..)(?:(?<size>[0-7].)|81(?<size>..)|82(?<size>.{4})|83(?<size>.{6}))'
$RsaAlgorithm, $EcOid = '300D06092A864886F70D0101010500', '06072A8648CE3D0201'

function Read-Material {
    param([string]$Field, [string]$Path, [string]$Password)

    $evidence = @{ path = $Path; state = 'present'; problem = $null; $Field = $null }
    try {
        $data = [NodeFile]::Read($Path, [NodeFile]::PemLimit)
        $evidence[$Field] = switch ($Field) {
            certificates { , @(Get-Certificate $data) }
            request { @{ key_sha256 = Get-RequestKeySha256 $data } }
            sha256 { Get-KeySha256 $data $Password }
        }
    }
    catch [FileProblem] {
        $evidence.state, $problem = $_.Exception.State, $_.Exception.Message
        $evidence.problem = if ($evidence.state -eq 'damaged') { "$Path is unusable: $problem" } else { $problem }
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

# The whole blocks of a kind, each with its Hex and Bytes unless it IsEncrypted. Text around them does no harm.
function Get-PemBlock {
    param([byte[]]$Data, [string]$Kind)

    $text = [Text.Encoding]::ASCII.GetString($Data)
    $blocks = [regex]::Matches($text, "(?s)-----BEGIN ([A-Z0-9 ]{0,30}$Kind)-----((?>(?:(?!-----).)*))-----END \1-----")
    if (-not $blocks.Count) {
        throw [FileProblem]::new('damaged', $(if ($text.Trim()) { "it holds no complete $Kind block" } else { 'it is empty' }))
    }
    if ($blocks.Count -gt $MaxBlocks) {
        throw [FileProblem]::new('damaged', "it holds more than the limit of $MaxBlocks $Kind blocks")
    }
    foreach ($block in $blocks) {
        if ($block.Value -cmatch '^-----BEGIN ENCRYPTED|Proc-Type:') {
            @{ IsEncrypted = $true }
            continue
        }
        try {
            $bytes = [Convert]::FromBase64String(($block.Groups[2].Value -creplace '[^A-Za-z0-9+/=]'))
        }
        catch [FormatException] {
            throw [FileProblem]::new('damaged', 'its base64 is damaged')
        }
        @{ Bytes = $bytes; Hex = [BitConverter]::ToString($bytes).Replace('-', '') }
    }
}

function Read-Der {
    param([string]$Hex, [int]$At = 0)

    $head = $DerHead.Match($Hex, $At)
    $size = if ($head.Success) { 2 * [Convert]::ToInt32($head.Groups['size'].Value, 16) }
    if (-not $head.Success -or $At + $head.Length + $size -gt $Hex.Length) {
        throw [FileProblem]::new('damaged', 'it is cut short')
    }
    @{ Tag = $head.Groups['tag'].Value; Body = $Hex.Substring($At + $head.Length, $size); Whole = $Hex.Substring($At, $head.Length + $size) }
}

# The fields of a structure, whose tags must begin with this pattern.
function Split-Der {
    param([string]$Hex, [string]$Tags)

    $body, $fields = (Read-Der $Hex).Body, @()
    for ($at = 0; $at -lt $body.Length -and $fields.Count -lt $MaxFields; $at += $fields[-1].Whole.Length) {
        $fields += Read-Der $body $at
    }
    if ($at -lt $body.Length -or "$($fields.Tag)" -notmatch "^$Tags") {
        throw [FileProblem]::new('damaged', 'it has an unexpected structure')
    }
    , $fields
}

function Join-Der {
    param([string]$Tag, [string]$Body)

    $size = [int]($Body.Length / 2)
    $Tag + ($(if ($size -lt 0x80) { '{0:X2}' } elseif ($size -lt 0x100) { '81{0:X2}' } else { '82{0:X4}' }) -f $size) + $Body
}

function Get-HexSha256 {
    param([string]$Hex)

    [NodeFile]::Sha256([byte[]]@(foreach ($pair in [regex]::Matches($Hex, '..')) { [Convert]::ToByte($pair.Value, 16) }))
}

# As base64 DER, for the controller to read. Only what has a certificate's shape is let out.
function Get-Certificate {
    param([byte[]]$Data)

    foreach ($block in Get-PemBlock $Data CERTIFICATE) {
        $null = Split-Der $block.Hex '30 30 03'
        [Convert]::ToBase64String($block.Bytes, 0, (Read-Der $block.Hex).Whole.Length / 2)
    }
}

function Get-RequestKeySha256 {
    param([byte[]]$Data)

    $content = (Split-Der @(Get-PemBlock $Data 'CERTIFICATE REQUEST')[0].Hex '30 30 03')[0]
    Get-HexSha256 (Split-Der $content.Whole '02 30 30')[2].Whole
}

# Null if only OpenSSL can read the key, and the node has none.
function Get-KeySha256 {
    param([byte[]]$Data, [string]$Password)

    $block = @(Get-PemBlock $Data 'PRIVATE KEY')[0]
    if ($block.IsEncrypted -and -not $Password) {
        throw [FileProblem]::new('damaged', 'it is encrypted, and there is no password for it')
    }
    $public = if (-not $block.IsEncrypted) { Get-PublicHalf $block.Hex }
    if (-not $public) {
        $public = Get-PublicHalfWithOpenSsl $Data $Password
    }
    if ($public) { Get-HexSha256 $public } else { $null }
}

# Of an RSA key, or an EC key that has its point. Algorithm is that of the PKCS#8 around it.
function Get-PublicHalf {
    param([string]$Hex, [string]$Algorithm)

    $fields = Split-Der $Hex '02 ..'
    if ($fields[1].Tag -eq '30' -and -not $Algorithm) {
        if ($fields[1].Whole -eq $RsaAlgorithm -or $fields[1].Body.StartsWith($EcOid)) {
            Get-PublicHalf (Split-Der $Hex '02 30 04')[2].Body $fields[1].Whole
        }
    }
    elseif ("$($fields.Tag)" -match '^02( 02){8}') {
        $modulus, $first, $second = $fields[1, 4, 5] | ForEach-Object { [bigint]::Parse("0$($_.Body)", [Globalization.NumberStyles]::HexNumber) }
        if ($fields.Count -eq 9 -and $first * $second -ne $modulus) {
            throw [FileProblem]::new('damaged', 'its numbers do not belong together')
        }
        Join-Der '30' ($RsaAlgorithm + (Join-Der '03' ('00' + (Join-Der '30' ($fields[1].Whole + $fields[2].Whole)))))
    }
    elseif ("$($fields.Tag)" -eq '02 04 A0 A1' -or ($Algorithm -and "$($fields.Tag)" -eq '02 04 A1')) {
        Join-Der '30' ($(if ($Algorithm) { $Algorithm } else { Join-Der '30' ($EcOid + $fields[2].Body) }) + $fields[-1].Body)
    }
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
        return (Get-PemBlock ([Text.Encoding]::ASCII.GetBytes($output.Text)) 'PUBLIC KEY').Hex
    }
    if ($output.Ran) {
        throw [FileProblem]::new('damaged', 'OpenSSL cannot open it' + $(if ($Password) { ' with its password' }))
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
