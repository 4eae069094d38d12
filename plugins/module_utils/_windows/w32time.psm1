# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# Ask the Windows Time service how the clock is doing, and set the clock.

#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.plain
#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.problems
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.programs

# Labels are translated, but their order and the numbers are the same in every language.
$Position = @{ Leap = 0; Stratum = 1; Reference = 5; Source = 7; LastError = 14 }
# No reference at all, and "LOCL": the CMOS clock or the free-running system clock.
$NoReference = '0x00000000', '0x4C4F434C'
$SyncErrors = @{
    1 = 'no source answers'
    2 = 'only stale time data is at hand'
    3 = 'the change is larger than MaxPosPhaseCorrection or MaxNegPhaseCorrection allows'
    4 = 'the Windows Time service is shutting down'
}
$NotRunning, $AccessDenied = '0x80070426', '0x80070005'
$Stopped = 'the Windows Time service is not running'

function Test-DomainMember {
    try {
        [bool](Get-CimInstance -ClassName Win32_ComputerSystem -Property PartOfDomain -ErrorAction Stop).PartOfDomain
    }
    catch {
        throw [ClockError]::new('WMI does not tell whether the node is in a domain')
    }
}

function Get-W32timeStartType {
    $service = Get-ItemProperty -LiteralPath 'HKLM:\SYSTEM\CurrentControlSet\Services\W32Time' -ErrorAction SilentlyContinue
    if ($service) { @{ 2 = 'Automatic'; 3 = 'Manual'; 4 = 'Disabled' }[[int]$service.Start] }
}

function Test-W32timeStopped {
    (Read-W32tmStatus).Problem -eq $Stopped
}

function Invoke-W32tm {
    param([string]$Arguments, [int]$Timeout = 10)

    $w32tm = Find-Program w32tm.exe -Folder ([Environment]::SystemDirectory)
    if (-not $w32tm) {
        return @{ Succeeded = $false; Text = ''; Errors = 'w32tm.exe was not found' }
    }
    Invoke-Program $w32tm $Arguments -Timeout $Timeout
}

function Get-W32tmFailure {
    param([hashtable]$Output)

    switch -Regex ($Output.Text + $Output.Errors) {
        $NotRunning { return $Stopped }
        $AccessDenied { return 'only an administrator may ask the Windows Time service' }
        '\((0x8[0-9A-F]{7})\)' { return "w32tm failed with $($Matches[1])" }
    }
    if ($Output.Ran) { 'the answer of w32tm is not understood' } else { $Output.Errors }
}

function Read-W32tmStatus {
    $output = Invoke-W32tm '/query /status /verbose'
    $values = @($output.Text.Split("`n") | Where-Object { $_.Contains(':') } | ForEach-Object { ($_ -split ':', 2)[1].Trim() })
    $leap, $stratum, $lastError = 'Leap', 'Stratum', 'LastError' | ForEach-Object {
        if ($values[$Position[$_]] -match '^([0-9]{1,3})\s*\(') { [int]$Matches[1] } else { -1 }
    }
    if ($leap -lt 0 -or $stratum -lt 0 -or $values[$Position.Reference] -notmatch '^0x[0-9A-F]{8}') {
        return @{ Synced = if ($output.Text -match $NotRunning) { $false } else { $null }; Problem = Get-W32tmFailure $output }
    }
    $hasReference = $Matches[0] -notin $NoReference
    @{
        Synced = $hasReference -and $leap -ne 3 -and $stratum -ge 1 -and $stratum -le 15
        # The flags of a peer follow its name.
        Source = if ($hasReference) { $values[$Position.Source] -replace ',0x[0-9a-f]+.*|(?<=.{200}).+' } else { $null }
        # Stale data is what a healthy service reports between two polls.
        Problem = if ($lastError -ne 2 -and $SyncErrors[$lastError]) { $SyncErrors[$lastError] } elseif (-not $hasReference) { $SyncErrors[1] } else { $null }
    }
}

# The evidence of _node/time_services.py. has_source means that the clock is to be resynced, and not stepped.
function Read-TimeService {
    $status = Read-W32tmStatus
    $hasSource, $configurable = (-not $status.Problem), $null
    try {
        $hasSource = $hasSource -or (Test-DomainMember)
        # A service that is disabled has mostly made way for another maker's.
        if (-not $hasSource -and $status.Synced -eq $false -and (Get-W32timeStartType) -in 'Automatic', 'Manual') {
            $configurable = 'w32time'
        }
    }
    catch [ClockError] {
        $status.Problem += "; $($_.Exception.Message)"
    }
    # w32tm shows only what was left of the offset after its last correction.
    @{
        name = 'w32time'; synced = $status.Synced; source = $status.Source; has_source = $hasSource; detail = $status.Problem
        configurable = $configurable; offset_seconds = $null; rtc_in_local_time = $null
    }
}

# Corrects the clock now from the service's own source. Its peers are left as they are.
function Sync-Clock {
    if (Test-W32timeStopped) {
        try {
            Start-Service -Name w32time -WarningAction SilentlyContinue -ErrorAction Stop
        }
        catch {
            throw [ClockError]::new('The Windows Time service is not running, and cannot be started. It may be disabled')
        }
    }
    $output = Invoke-W32tm '/resync /rediscover' -Timeout 45
    # w32tm can end with 0 after a resync that failed.
    $status = Read-W32tmStatus
    if ($status.Problem -or -not $output.Succeeded) {
        throw [ClockError]::new("w32tm /resync failed: $(if ($status.Problem) { $status.Problem } else { Get-W32tmFailure $output })")
    }
}

function Step-Clock {
    param([double]$Seconds)

    # Kerberos needs the domain's time, whatever the Puppet CA's may be.
    if (Test-DomainMember) {
        throw [ClockError]::new('The clock of a domain member is never stepped')
    }
    $target, $since = ([Plain]::Now() + $Seconds), [Diagnostics.Stopwatch]::StartNew()
    if ($target -lt 0 -or $target -ge 253402300799) {
        throw [ClockError]::new("A step of $Seconds s leads outside the years 1970 to 9999")
    }
    # Set-Date works in local time, so a step across a change to summer time misses by an hour at first.
    foreach ($attempt in 1, 2) {
        try {
            $null = Set-Date -Adjust ([TimeSpan]::FromSeconds($target + $since.Elapsed.TotalSeconds - [Plain]::Now())) -ErrorAction Stop
        }
        catch {
            throw [ClockError]::new("Set-Date failed: $($_.Exception.Message.TrimEnd('.'))")
        }
        if ([Math]::Abs($target + $since.Elapsed.TotalSeconds - [Plain]::Now()) -lt 5) {
            return
        }
    }
    throw [ClockError]::new('The clock did not keep the time that it was given')
}

Export-ModuleMember -Function Read-TimeService, Sync-Clock, Step-Clock, Get-W32timeStartType, Test-W32timeStopped
