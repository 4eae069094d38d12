# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# Give time servers to a node outside a domain that has no source, and prove that it follows them.

#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.plain
#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.problems
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.programs
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.w32time

$ParametersKey = 'HKLM:\SYSTEM\CurrentControlSet\Services\W32Time\Parameters'
$ClientKey = 'HKLM:\SYSTEM\CurrentControlSet\Services\W32Time\TimeProviders\NtpClient'
$SecondsFrom1900, $SecondsPerEra = 2208988800, 4294967296

# As _node/ntp.py does. Gives the node's clock minus the server's, or a Problem that follows the server's name.
function Read-TimeServer {
    param([string]$Server)

    try {
        $addresses = [Net.Dns]::GetHostAddresses($Server)
    }
    catch [Net.Sockets.SocketException], [ArgumentException] {
        return @{ Problem = 'does not resolve' }
    }
    foreach ($attempt in 0..2) {
        $peer = [Net.IPEndPoint]::new($addresses[$attempt % $addresses.Length], 123)
        $question, $token = [byte[]]::new(48), [Guid]::NewGuid().ToByteArray()
        $question[0] = 0x23
        [Array]::Copy($token, 0, $question, 40, 8)
        $channel = [Net.Sockets.UdpClient]::new($peer.AddressFamily)
        try {
            $channel.Client.ReceiveTimeout = 2000
            $channel.Connect($peer)
            $null = $channel.Send($question, $question.Length)
            $answer = $channel.Receive([ref]$peer)
        }
        catch [Net.Sockets.SocketException] {
            continue
        }
        finally {
            $channel.Close()
        }
        if ($answer.Length -lt 48 -or "$($answer[24..31])" -ne "$($token[0..7])") {
            return @{ Problem = 'speaks no NTP' }
        }
        if ($answer[0] -ge 0xC0 -or $answer[1] -lt 1 -or $answer[1] -gt 15) {
            return @{ Problem = 'is not synchronised itself, or turns this node away' }
        }
        $sent = [BitConverter]::ToUInt32([byte[]]$answer[43..40], 0) + $answer[44] / 256.0
        return @{ Offset = [Plain]::Now() - ($sent - $SecondsFrom1900 + $SecondsPerEra) % $SecondsPerEra }
    }
    @{ Problem = 'does not answer on UDP port 123' }
}

# A server that disagrees with the authority would take a working node away from it.
function Assert-UsableServer {
    param([string[]]$Servers, [double]$Offset, [double]$Tolerance)

    $problems = @()
    foreach ($server in $Servers) {
        $reading = Read-TimeServer $server
        if ($reading['Problem']) {
            $problems += "$server $($reading['Problem'])"
        }
        elseif ([Math]::Abs($Offset - $reading['Offset']) -gt $Tolerance) {
            $apart = ([long]($Offset - $reading['Offset'])).ToString('+0;-0')
            throw [ClockError]::new("The time server $server is $apart s from the authority's clock, and the node would follow it. Correct whichever is wrong. No setting was changed")
        }
    }
    if ($problems.Count -eq $Servers.Count) {
        throw [ClockError]::new("No time server can be used: $($problems -join '; '). No setting was changed")
    }
}

function Get-TimeSetting {
    $parameters = Get-ItemProperty -LiteralPath $ParametersKey -ErrorAction Stop
    @{
        Type = "$($parameters.Type)"
        Peers = "$($parameters.NtpServer)"
        Enabled = [int](Get-ItemProperty -LiteralPath $ClientKey -ErrorAction Stop).Enabled
        StartType = Get-W32timeStartType
        IsStopped = Test-W32timeStopped
    }
}

function Set-TimeSetting {
    param([hashtable]$Setting)

    Set-ItemProperty -LiteralPath $ParametersKey -Name Type -Value $Setting.Type -ErrorAction Stop
    Set-ItemProperty -LiteralPath $ParametersKey -Name NtpServer -Value $Setting.Peers -ErrorAction Stop
    Set-ItemProperty -LiteralPath $ClientKey -Name Enabled -Value $Setting.Enabled -ErrorAction Stop
    # Setting it needlessly would end a delayed start.
    if ((Get-W32timeStartType) -ne $Setting.StartType) {
        Set-Service -Name w32time -StartupType $Setting.StartType -ErrorAction Stop
    }
    Stop-Service -Name w32time -WarningAction SilentlyContinue -ErrorAction Stop
    if (-not $Setting.IsStopped) {
        Start-Service -Name w32time -WarningAction SilentlyContinue -ErrorAction Stop
    }
}

# A service that has just started often has no time data for its first resync.
function Wait-TimeSource {
    foreach ($attempt in 1..3) {
        try {
            $null = Sync-Clock
            $service = Read-TimeService
            if ($service.synced) {
                return $service.source
            }
            $problem = 'it does not call itself synchronised'
        }
        catch [ClockError] {
            $problem = $_.Exception.Message
        }
        Start-Sleep -Milliseconds 3000
    }
    throw [ClockError]::new("w32time did not synchronise: $problem. A group policy may outrank the node's own settings")
}

# Outside a domain, a trigger stops the service at each boot, whatever its start type is.
function Set-NetworkTrigger {
    $program = Find-Program sc.exe -Folder ([Environment]::SystemDirectory)
    if (-not $program -or -not (Invoke-Program $program 'triggerinfo w32time start/networkon stop/networkoff').Succeeded) {
        throw [ClockError]::new('sc.exe could not make the Windows Time service start with the network')
    }
}

# The step set_time_servers. Offset is the node's clock minus its authority's.
function Set-TimeServer {
    param([string[]]$Servers, [double]$Offset, [double]$Tolerance)

    $service = Read-TimeService
    if ($service.has_source) {
        return @{ changed = $false }
    }
    if (-not $service.configurable) {
        throw [ClockError]::new('The node no longer has a time service that can be given servers')
    }
    Assert-UsableServer $Servers $Offset $Tolerance
    $before = Get-TimeSetting
    # The flag 0x8 asks as a client, at the usual intervals. The default, 0x9, may ask only once a week.
    $peers = @($Servers | ForEach-Object { "$_,0x8" }) + @($before.Peers.Split(' ') | Where-Object { $_ -and $_.Split(',')[0] -notin $Servers })
    try {
        Set-TimeSetting @{ Type = 'NTP'; Peers = $peers -join ' '; Enabled = 1; StartType = 'Automatic'; IsStopped = $false }
        $source = Wait-TimeSource
        Set-NetworkTrigger
    }
    catch {
        $problem = $_.Exception.Message.TrimEnd('.')
        try {
            Set-TimeSetting $before
        }
        catch {
            throw [ClockError]::new("$problem. The old settings could not all be put back: $($_.Exception.Message.TrimEnd('.'))")
        }
        throw [ClockError]::new("$problem. The old settings are back")
    }
    @{ changed = $true; details = @{ place = $ParametersKey; source = $source; earlier_type = $before.Type; earlier_peers = $before.Peers } }
}

Export-ModuleMember -Function Set-TimeServer
