# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# Parse puppet.conf by Puppet's own rules, which are not those of other INI files.

#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.problems

$Blanks = [char[]]" `t`r`n`f`v"
$Word = '[\p{L}\p{N}_]+'
$Introduced = @{ server_list = '4.6'; key_type = '6.5'; serverport = '6.19' }

# All that has changed in the file's rules since Puppet 3.0.
function Get-Grammar {
    param([string]$Version)

    $release = if ($Version -match '^([0-9]+)(?:\.([0-9]+))?') { [version]::new([int]$Matches[1], [int]$Matches[2]) } else { [version]'99.0' }
    $unknown = @($Introduced.Keys | Where-Object { $release -lt $Introduced[$_] })
    if ($release.Major -lt 4) {
        # Puppet 3 has a section for each environment.
        return @{ Sections = $null; RefusedSettings = @(); NeedsUtf8 = $false; FirstKeyWins = $release -ge '3.5'; UnknownSettings = $unknown }
    }
    @{
        Sections = 'main', 'server', 'master', 'agent', 'user' | Where-Object { $_ -ne 'server' -or $release -ge '6.19' }
        RefusedSettings = 'modulepath', 'manifest', 'config_version'
        NeedsUtf8 = $true
        FirstKeyWins = $true
        UnknownSettings = $unknown
    }
}

# Unlike @{}, it tells Server from server, as Puppet does.
function New-SettingTable {
    [Collections.Generic.Dictionary[string, object]]::new()
}

function New-DiscardError {
    param([string]$Reason, [int]$Line)

    [ConfigError]::new("$Reason, so Puppet discards the whole file", $Line)
}

function ConvertTo-ConfText {
    param([byte[]]$Data, [bool]$Strict)

    $start = [BitConverter]::ToString([byte[]]@($Data[0..2]))
    if ($start -match '^(FF-FE|FE-FF)') {
        throw (New-DiscardError 'the file is UTF-16, not UTF-8' 1)
    }
    if ($start -eq 'EF-BB-BF') {
        throw (New-DiscardError 'the file starts with a byte order mark (BOM)' 1)
    }
    try {
        [Text.UTF8Encoding]::new($false, $Strict).GetString($Data)
    }
    catch [Text.DecoderFallbackException] {
        throw (New-DiscardError 'the line is not UTF-8' ([Text.Encoding]::ASCII.GetString($Data, 0, $_.Exception.Index).Split("`n").Count))
    }
}

function Get-UnmatchedReason {
    param([string]$Line)

    switch ([int]$Line[0]) {
        ([int][char]';') { "a comment must start with '#', not ';'" }
        ([int][char]'[') { 'a section header must be one word in brackets, alone on its line' }
        default { 'the line is neither a section, a setting nor a comment' }
    }
}

function ConvertTo-Entry {
    param([string]$Value, [int]$Line)

    if ($Value -match '^(true|false)\z') {
        return @{ Value = $Value.ToLowerInvariant(); Line = $Line }
    }
    $Value = $Value -replace '^["'']|["'']\z'
    # Searching no further than the last brace keeps a line of opening braces from taking quadratic time.
    $braces = [regex]::Match($Value.Substring(0, $Value.LastIndexOf([char]'}') + 1), '\{([^}]+)\}')
    $owners = @{}
    if ($braces.Success) {
        $options = $braces.Groups[1].Value
        if ($options.Contains(',')) {
            $options = $options.TrimEnd([char[]]($Blanks + ','))
        }
        foreach ($option in @(if ($options) { $options.Split(',') })) {
            $known = [regex]::Match($option.Trim($Blanks), '^(?:(owner|group)\s*=\s*(\w+)|mode\s*=\s*\d+)$', 'ECMAScript')
            if (-not $known.Success) {
                throw (New-DiscardError 'braces may hold only owner, group and mode (write $name, not ${name})' $Line)
            }
            if ($known.Groups[1].Success) {
                $owners[$known.Groups[1].Value] = $known.Groups[2].Value
            }
        }
    }
    @{ Value = $Value.Remove($braces.Index, $braces.Length).TrimEnd($Blanks); Line = $Line; Owners = @($owners.Values) }
}

# Returns each section's settings.
function ConvertFrom-PuppetConf {
    param([byte[]]$Data, [string]$Version)

    $grammar = Get-Grammar $Version
    $sections = New-SettingTable
    $current = $sections['main'] = New-SettingTable
    $number = 0
    foreach ($rawLine in (ConvertTo-ConfText $Data $grammar.NeedsUtf8).Split("`n")) {
        $number++
        $line = $rawLine.Trim($Blanks)
        if ($line -cmatch '^(#|\z)') {
            continue
        }
        if ($line -cmatch "^\[($Word)\]\z") {
            $name = $Matches[1]
            if ($grammar.Sections -and $name -cnotin $grammar.Sections) {
                throw (New-DiscardError "a section must be one of $($grammar.Sections -join ', ')" $number)
            }
            if (-not $sections.ContainsKey($name)) {
                $sections[$name] = New-SettingTable
            }
            $current = $sections[$name]
            continue
        }
        if ($line -cnotmatch "^($Word)[ \t\r\f\v]*=(.*)") {
            throw (New-DiscardError (Get-UnmatchedReason $line) $number)
        }
        $name, $value = $Matches[1], $Matches[2]
        if ($name -cin $grammar.RefusedSettings) {
            throw [ConfigError]::new("$name belongs in environment.conf since Puppet 4", $number)
        }
        # A repeated key that loses can still spoil the file.
        $entry = ConvertTo-Entry $value.TrimStart($Blanks) $number
        if ($name -cnotin $grammar.UnknownSettings -and -not ($current.ContainsKey($name) -and $grammar.FirstKeyWins)) {
            $current[$name] = $entry
        }
    }
    $sections
}

Export-ModuleMember -Function ConvertFrom-PuppetConf, New-SettingTable
