# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# Give each setting the value that the agent would: precedence, defaults, $variables and types.

#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.problems
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.layouts

# Variables that refer to each other can multiply a short file into gigabytes.
$ValueLimit = 65536

$Paths = @{
    ssldir = '$confdir/ssl'
    cadir = '$ssldir/ca'
    codedir = '$confdir/code'
    statedir = '$vardir/state'
    certdir = '$ssldir/certs'
    requestdir = '$ssldir/certificate_requests'
    privatekeydir = '$ssldir/private_keys'
    publickeydir = '$ssldir/public_keys'
    privatedir = '$ssldir/private'
    hostcert = '$certdir/$certname.pem'
    hostprivkey = '$privatekeydir/$certname.pem'
    hostpubkey = '$publickeydir/$certname.pem'
    localcacert = '$certdir/ca.pem'
    hostcrl = '$ssldir/crl.pem'
    passfile = '$privatedir/password'
    csr_attributes = '$confdir/csr_attributes.yaml'
    logdir = '$vardir/log'
    rundir = '$vardir/run'
}
$Texts = @{
    agent_catalog_run_lockfile = '$statedir/agent_catalog_run.lock'
    agent_disabled_lockfile = '$statedir/agent_disabled.lock'
    ssl_lockfile = '$ssldir/ssl.lock'
    dns_alt_names = ''
    certificate_revocation = 'chain'
    key_type = 'rsa'
    keylength = '4096'
    named_curve = 'prime256v1'
    environment = 'production'
    user = 'puppet'
    group = 'puppet'
    node_name_value = '$certname'
    use_srv_records = 'false'
    srv_domain = ''
    server = 'puppet'
    server_list = ''
    masterport = '8140'
    serverport = '$masterport'
    ca_server = '$server'
    ca_port = '$serverport'
    report_server = '$server'
    report_port = '$serverport'
    http_proxy_host = 'none'
    http_proxy_port = '3128'
    http_proxy_user = 'none'
    http_proxy_password = 'none'
    no_proxy = 'localhost, 127.0.0.1'
}

# Settings are looked up in the sources, the strongest first, and then in the defaults.
function New-SettingScope {
    param([object[]]$Source, [string]$Confdir, [string]$Vardir)

    @{ Sources = @($Source | Where-Object { $null -ne $_ }); Paths = $Paths + @{ confdir = $Confdir; vardir = $Vardir }; Known = @{}; Underway = @{} }
}

function Get-SettingEntry {
    param([hashtable]$Scope, [string]$Name)

    foreach ($source in $Scope.Sources) {
        if ($source.ContainsKey($Name)) {
            return $source[$Name]
        }
    }
}

function New-SettingError {
    param([hashtable]$Scope, [string]$Name, [string]$Problem)

    [ConfigError]::new("$Name $Problem", (Get-SettingEntry $Scope $Name).Line)
}

function Get-SettingText {
    param([hashtable]$Scope, [string]$Name)

    if (-not $Scope.Known.ContainsKey($Name)) {
        if ($Scope.Underway[$Name]) {
            throw (New-SettingError $Scope $Name 'refers to itself')
        }
        $Scope.Underway[$Name] = $true
        $Scope.Known[$Name] = Resolve-Setting $Scope $Name
    }
    $Scope.Known[$Name]
}

function Get-SettingList {
    param([hashtable]$Scope, [string]$Name)

    (Get-SettingText $Scope $Name).Split(',').Trim() | Where-Object { $_ }
}

function Get-SettingChoice {
    param([hashtable]$Scope, [string]$Name, [string[]]$Allowed)

    $text = Get-SettingText $Scope $Name
    if ([array]::IndexOf($Allowed, $text) -lt 0) {
        throw (New-SettingError $Scope $Name "must be one of $($Allowed -join ', ')")
    }
    $text
}

# A port or a key length, read as Ruby's Integer() does: a leading zero means octal.
function Get-SettingNumber {
    param([hashtable]$Scope, [string]$Name, [string]$Text = (Get-SettingText $Scope $Name))

    $forms = @{ 16 = '0x((?:_?[0-9a-f]){1,7})'; 10 = '\+?((?:0|[1-9](?:_?[0-9]){0,7}))'; 8 = '0o?((?:_?[0-7]){1,9})'; 2 = '0b((?:_?[01]){1,20})' }
    foreach ($base in $forms.Keys) {
        if ($Text.Trim() -match "^$($forms[$base])\z" -and ($number = [Convert]::ToInt32($Matches[1].Replace('_', ''), $base)) -le 65535) {
            return $number
        }
    }
    throw (New-SettingError $Scope $Name 'needs a number from 0 to 65535 (a comment needs a line of its own)')
}

function Resolve-Setting {
    param([hashtable]$Scope, [string]$Name)

    $entry = Get-SettingEntry $Scope $Name
    $value = if ($entry) { Expand-Setting $Scope $Name $entry.Value }
    elseif ($Name -eq 'certname') { Get-DefaultCertname }
    else { Expand-Setting $Scope $Name "$($Scope.Paths[$Name])$($Texts[$Name])" }
    if ($value -match '\x00') {
        throw (New-SettingError $Scope $Name 'holds a NUL character')
    }
    if (-not $Scope.Paths.ContainsKey($Name)) {
        return $value
    }
    if ($entry.Owners | Where-Object { $_ -and $_ -cnotin 'root', 'service' }) {
        throw (New-SettingError $Scope $Name 'may have only root or service as its owner and group')
    }
    try {
        Get-FullPath $value
    }
    catch [ArgumentException], [NotSupportedException], [IO.PathTooLongException] {
        throw (New-SettingError $Scope $Name 'is no valid path on Windows')
    }
}

function Expand-Setting {
    param([hashtable]$Scope, [string]$Name, [string]$Template)

    $pieces = [regex]::Split($Template, '\$([A-Za-z0-9_]+|\{[A-Za-z0-9_]+\})')
    $length = 0
    for ($at = 0; $at -lt $pieces.Length; $at++) {
        if ($at % 2) {
            $pieces[$at] = Resolve-Variable $Scope $Name $pieces[$at]
        }
        $length += $pieces[$at].Length
        if ($length -gt $ValueLimit) {
            throw (New-SettingError $Scope $Name "is longer than the limit of $ValueLimit characters")
        }
    }
    -join $pieces
}

function Resolve-Variable {
    param([hashtable]$Scope, [string]$Name, [string]$Written)

    $variable = $Written.Trim('{', '}')
    if ($variable -ceq 'environment') {
        return '$' + $Written
    }
    if ($variable -ceq 'run_mode') {
        return 'agent'
    }
    if ($variable -cnotmatch '[A-Z]' -and ($variable -eq 'certname' -or $Scope.Paths.ContainsKey($variable) -or $Texts.ContainsKey($variable))) {
        return Get-SettingText $Scope $variable
    }
    $shown = if ($Name -eq 'http_proxy_password') { 'a $variable' } else { '$' + ($variable -replace '(?<=.{64}).+') }
    throw (New-SettingError $Scope $Name "refers to $shown, which is not a known setting")
}

# The host's name and its primary DNS suffix, or else that of a network adapter, as Facter finds them.
function Get-DefaultCertname {
    $domain = [Net.NetworkInformation.IPGlobalProperties]::GetIPGlobalProperties().DomainName
    if (-not $domain) {
        $domain = [Net.NetworkInformation.NetworkInterface]::GetAllNetworkInterfaces() | Where-Object { $_.OperationalStatus -eq 'Up' } |
            ForEach-Object { $_.GetIPProperties().DnsSuffix } | Where-Object { $_ } | Select-Object -First 1
    }
    "$([Net.Dns]::GetHostName()).$domain".TrimEnd('.').ToLowerInvariant()
}

Export-ModuleMember -Function New-SettingScope, New-SettingError, Get-Setting*
