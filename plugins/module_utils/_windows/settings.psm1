# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# Find the agent's configuration and work out the settings that bear on its certificate.

#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.files
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.conf
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.layouts
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.routes
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.service
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.values

$AsWritten = @(
    'confdir', 'ssldir', 'hostcert', 'hostprivkey', 'hostpubkey', 'localcacert', 'hostcrl', 'passfile', 'csr_attributes', 'named_curve'
    'environment', 'user', 'group', 'agent_catalog_run_lockfile', 'agent_disabled_lockfile', 'ssl_lockfile'
)

# The options with which a module is told about the agent.
function Get-PuppetOptionSpec {
    @{
        options = @{
            puppet_config = @{ type = 'path' }
            puppet_settings = @{ type = 'dict'; default = @{} }
            puppet_proxy_password = @{ type = 'str'; no_log = $true }
            timeout = @{ type = 'int'; default = 10 }
        }
    }
}

# Evidence may leave the node. Proxy is kept out of it, because of its password.
function Read-AgentConfig {
    param([Collections.IDictionary]$Params)

    $service = Get-AgentService
    $installation = Find-Installation $service
    $commandLine = ConvertTo-CommandLine $Params $service
    $named = if ($Params.puppet_config) { $Params.puppet_config } else { $commandLine['config'].Value }
    $hasConfdir = $commandLine.ContainsKey('confdir')
    $path = if ($named) { $named } elseif ($hasConfdir) { "$($commandLine['confdir'].Value)/puppet.conf" } else { "$(Get-SystemConfdir)/puppet.conf" }
    $evidence = @{
        state = 'ok'; path = $path; searched = @($path); problem = $null; line = $null; ruby = $null; version = $null
        ca_routes = @(); server_routes = @(); stray_ssldirs = @()
    }
    try {
        try {
            $path = Get-FullPath $path
        }
        catch [ArgumentException], [NotSupportedException], [IO.PathTooLongException] {
            throw [ConfigError]::new("$path is no valid path on Windows", $null)
        }
        $evidence.path, $evidence.searched = $path, @($path)
        $required = $named -or -not $(if ($hasConfdir) { [IO.Directory]::Exists([IO.Path]::GetDirectoryName($path)) } else { $installation })
        try {
            $data = [NodeFile]::Read($path, [NodeFile]::ConfigLimit)
        }
        catch [FileProblem] {
            if ($_.Exception.State -eq 'missing') { $evidence.path = $null }
            if ($required -or $evidence.path) { throw }
            $data = [byte[]]@()
        }
        $sections = ConvertFrom-PuppetConf $data $installation.Version
        return (Resolve-AgentConfig $sections $commandLine ([IO.Path]::GetDirectoryName($path)) $installation $evidence) + @{ Service = $service }
    }
    catch [FileProblem] {
        $evidence.state = switch ($_.Exception.State) { missing { 'not_found' } unreadable { 'unreadable' } default { 'invalid' } }
        $evidence.problem = $_.Exception.Message
    }
    catch [ConfigError] {
        $evidence.state, $evidence.path, $evidence.problem, $evidence.line = 'invalid', $path, $_.Exception.Message, $_.Exception.Line
    }
    @{ Evidence = $evidence }
}

function ConvertTo-CommandLine {
    param([Collections.IDictionary]$Params, [hashtable]$Service)

    $commandLine = New-SettingTable
    # A puppet.conf that the operator names need not be the service's.
    $fromService = if ($Params.puppet_config) { @{} } else { Get-ServiceSetting $Service }
    foreach ($setting in @($fromService.GetEnumerator(); $Params.puppet_settings.GetEnumerator()) | Where-Object { $null -ne $_.Value }) {
        $commandLine[$setting.Key] = @{ Value = if ($setting.Value -is [bool]) { "$($setting.Value)".ToLowerInvariant() } else { $setting.Value -join ',' } }
    }
    if ($Params.puppet_proxy_password) {
        $commandLine['http_proxy_password'] = @{ Value = $Params.puppet_proxy_password }
    }
    $commandLine
}

function Resolve-AgentConfig {
    param($Sections, $CommandLine, [string]$Confdir, [hashtable]$Installation, [hashtable]$Evidence)

    $folders = @{ Confdir = $Confdir; Vardir = Get-DefaultVardir $Confdir $Installation.Version }
    $scope = New-SettingScope @folders -Source $CommandLine, $Sections['agent'], $Sections['main']
    $settings = Get-CertificateSetting $scope
    try {
        $null = [NodeFile]::Read($settings.hostprivkey, [NodeFile]::PemLimit)
    }
    catch [FileProblem] {
        if ($_.Exception.State -eq 'unreadable') { throw }
    }
    $found = @{
        settings = $settings
        ca_routes = @(Get-CaRoute $scope)
        server_routes = @(Get-ServerRoute $scope)
        stray_ssldirs = @(Find-StraySsldir $settings.ssldir $settings.confdir)
        ruby = Find-AgentProgram ruby.exe $Installation
        version = $Installation.Version
    }
    $config = @{ Evidence = $Evidence; Proxy = Get-ConfiguredProxy $scope; ProxyExceptions = @(Get-ProxyException $scope) }
    foreach ($name in $found.Keys) {
        $Evidence[$name] = $found[$name]
    }
    $config
}

function Get-CertificateSetting {
    param([hashtable]$Scope)

    $certname = Get-SettingText $Scope certname
    if (-not $certname.Equals($certname.ToLowerInvariant())) {
        throw (New-SettingError $Scope certname 'must be lower case')
    }
    if ($certname -cnotmatch '^[ -.0-~]+\z') {
        throw (New-SettingError $Scope certname 'must be printable ASCII without a slash, and not empty')
    }
    # A backslash would lead out of the ssldir, a colon into another file's stream, and nul.pem to a device.
    if ($certname -match '[\\:*?"<>|]|^(con|prn|aux|nul|com[1-9]|lpt[1-9])(\.|\z)') {
        throw (New-SettingError $Scope certname 'cannot be the name of a file on Windows')
    }
    $settings = @{ certname = $certname; certificate_revocation = (Get-SettingChoice $Scope certificate_revocation chain, true, leaf, false) -replace 'true', 'chain' }
    foreach ($name in $AsWritten) {
        $settings[$name] = Get-SettingText $Scope $name
    }
    $settings + @{
        # The agent saves its request here whatever the hostcsr setting says.
        hostcsr = [IO.Path]::Combine((Get-SettingText $Scope requestdir), "$certname.pem")
        dns_alt_names = @(Get-SettingList $Scope dns_alt_names)
        key_type = Get-SettingChoice $Scope key_type rsa, ec
        keylength = Get-SettingNumber $Scope keylength
        use_srv_records = (Get-SettingChoice $Scope use_srv_records true, false) -eq 'true'
        # No Puppet server runs on Windows, so the server's sections are not consulted.
        cadir = [IO.Path]::Combine($settings.ssldir, 'ca')
    }
}

Export-ModuleMember -Function Get-PuppetOptionSpec, Read-AgentConfig
