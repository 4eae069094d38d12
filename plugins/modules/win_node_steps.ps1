#!powershell

# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

#Requires -Version 5.1
#AnsibleRequires -CSharpUtil Ansible.Basic
#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.plain
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.repair
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.time_servers
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.w32time

$spec = @{
    options = @{
        steps = @{
            type = 'list'
            elements = 'dict'
            required = $true
            options = @{
                id = @{ type = 'int'; required = $true }
                step = @{ type = 'str'; required = $true }
                arguments = @{ type = 'dict'; required = $true }
                inputs = @{ type = 'list'; elements = 'str'; default = @() }
                log = @{ type = 'str' }
            }
        }
        script = @{ type = 'str'; required = $true }
    }
    supports_check_mode = $true
}
$module = [Ansible.Basic.AnsibleModule]::Create($args, $spec)
# The arguments can hold a password, and Ansible would echo them.
$module.Result.invocation = @{}

# ExpectedTime is what the clock shows if nobody has set it since Offset was measured.
function Invoke-ClockStep {
    param([double]$Offset, [double]$ExpectedTime)

    if ([Math]::Abs([Plain]::Now() - $ExpectedTime) -gt [Math]::Max([Math]::Abs($Offset) / 2, 30.0)) {
        return @{ changed = $false }
    }
    $null = if ((Read-TimeService).has_source) { Sync-Clock } else { Step-Clock (-$Offset) }
    @{ changed = $true }
}

# LogEvent will not do, since this module is silenced. A log that is full must not stop a repair half way.
function Write-HostLog {
    param([string]$Text)

    try {
        # This fails if the source is there already.
        New-EventLog -LogName Application -Source nodecert -ErrorAction SilentlyContinue
        Write-EventLog -LogName Application -Source nodecert -EventId 1 -Category 0 -Message $Text
    }
    catch {
        Write-Verbose "The change was not logged: $_"
    }
}

$done, $problem, $hold = [Collections.Generic.List[object]]::new(), $null, $null
try {
    foreach ($step in $module.Params.steps) {
        if ($module.CheckMode) {
            $module.Result.changed = $true
            break
        }
        $arguments = $step['arguments']
        if ($step['step'] -eq 'set_clock') {
            $result = Invoke-ClockStep $arguments['offset'] $arguments['expected_time']
        }
        elseif ($step['step'] -eq 'set_time_servers') {
            $result = Set-TimeServer $arguments['servers'] $arguments['offset'] $arguments['tolerance']
        }
        else {
            $result = Invoke-RepairStep $step['step'] $arguments $module.Params.script
        }
        $done.Add([Plain]::Unwrap($result + @{ id = $step['id'] }))
        $module.Result.changed = $module.Result.changed -or $result.changed
        if ($step['log']) {
            Write-HostLog $step['log']
        }
    }
}
catch [RepairError] {
    $problem, $hold = $_.Exception.Message, $_.Exception.Hold
}
catch [ClockError] {
    $problem = "$($_.Exception.Message)."
}
catch [FileProblem], [IO.IOException], [UnauthorizedAccessException] {
    $problem = "A file or answer is unusable: $($_.Exception.Message.Trim().TrimEnd('.'))."
}

$module.Result.done = $done.ToArray()
$module.Result.problem = $problem
$module.Result.hold = $hold
$module.ExitJson()
