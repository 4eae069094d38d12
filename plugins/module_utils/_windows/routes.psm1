# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# Which servers the agent tries, and through which proxy.

#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.https
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.values

function Get-PortSetting {
    param([hashtable]$Scope)

    if (Get-SettingEntry $Scope serverport) { 'serverport' } else { 'masterport' }
}

# None when DNS chooses the server. The agent never falls back from server_list to server.
function Get-ServerRoute {
    param([hashtable]$Scope)

    if ((Get-SettingText $Scope use_srv_records) -ceq 'true') {
        return
    }
    $listed = @(Get-SettingList $Scope server_list)
    foreach ($word in $listed) {
        $name, $port = $word -split ':', 2
        @{ host = $name; port = if ($port) { Get-SettingNumber $Scope server_list $port } else { Get-SettingNumber $Scope (Get-PortSetting $Scope) } }
    }
    if (-not $listed) {
        @{ host = Get-SettingText $Scope server; port = Get-SettingNumber $Scope (Get-PortSetting $Scope) }
    }
}

function Get-CaRoute {
    param([hashtable]$Scope)

    if (-not (Get-SettingEntry $Scope ca_server) -and ((Get-SettingText $Scope use_srv_records) -ceq 'true' -or (Get-SettingList $Scope server_list))) {
        return Get-ServerRoute $Scope
    }
    $port = Get-SettingNumber $Scope $(if (Get-SettingEntry $Scope ca_port) { 'ca_port' } else { Get-PortSetting $Scope })
    @{ host = Get-SettingText $Scope ca_server; port = $port }
}

function Get-OptionalSetting {
    param([hashtable]$Scope, [string]$Name)

    Get-SettingText $Scope $Name | Where-Object { $_ -cne 'none' }
}

# The environment beats puppet.conf, part by part. Puppet reads http_proxy for HTTPS too, and never Windows' own settings.
function Get-ConfiguredProxy {
    param([hashtable]$Scope)

    $url = $env:http_proxy -as [uri]
    $proxy = [HttpProxy]::new()
    $proxy.Host = if ($url.Host) { $url.DnsSafeHost } else { Get-OptionalSetting $Scope http_proxy_host }
    if (-not $proxy.Host) {
        return
    }
    $proxy.User = Get-OptionalSetting $Scope http_proxy_user
    $proxy.Password = if ($proxy.User) { Get-OptionalSetting $Scope http_proxy_password }
    $proxy.Port = if ($url.Port -gt 0) { $url.Port } else { Get-SettingNumber $Scope http_proxy_port }
    $user, $password = "$($url.UserInfo)" -split ':', 2
    if ($user) { $proxy.User = $user }
    if ($password) { $proxy.Password = $password }
    $proxy
}

function Get-ProxyException {
    param([hashtable]$Scope)

    $listed = if ($null -ne $env:no_proxy) { $env:no_proxy } else { Get-OptionalSetting $Scope no_proxy }
    "$listed".Split(',').Trim() | Where-Object { $_ }
}

# Puppet matches the end of the name, even inside a label: example.com also covers myexample.com.
function Test-ProxyException {
    param([Collections.IDictionary]$Route, [string[]]$Exception)

    foreach ($each in $Exception) {
        $suffix, $onlyPort = $each -split ':', 2
        if ("$onlyPort" -in '', "$($Route.port)" -and $Route.host -clike "*$($suffix -replace '[\[\]?`]', '`$0')") {
            return $true
        }
    }
    $false
}

# The agent's way to a host and port. Nothing is dialled yet.
function New-AgentSession {
    param([hashtable]$Config, [Collections.IDictionary]$Route, [int]$Timeout, $Credential, $Trust)

    [HttpsSession]@{
        Host = $Route.host
        Port = $Route.port
        Timeout = $Timeout
        Proxy = if (Test-ProxyException $Route $Config.ProxyExceptions) { $null } else { $Config.Proxy }
        Credential = $Credential
        Trust = $Trust
    }
}

Export-ModuleMember -Function Get-ServerRoute, Get-CaRoute, Get-ConfiguredProxy, Get-ProxyException, New-AgentSession
