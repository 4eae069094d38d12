# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# Find and run the node's own tools, with a bounded wait.

$OutputLimit, $ErrorLimit = 4MB, 64KB

function Find-Program {
    param([string]$Name, [string[]]$Folder = @())

    foreach ($each in $Folder + "$env:PATH".Split([IO.Path]::PathSeparator)) {
        $path = $each.Trim('"').TrimEnd('\', '/') + [IO.Path]::DirectorySeparatorChar + $Name
        if ($each -and [IO.File]::Exists($path)) {
            return $path
        }
    }
    $null
}

# The arguments are always the collection's own words. Whatever comes from elsewhere goes in as input or environment.
function Invoke-Program {
    param([string]$Path, [string]$Arguments, [byte[]]$InputBytes = @(), [hashtable]$Environment = @{}, [int]$Timeout = 10)

    $start = [Diagnostics.ProcessStartInfo]::new($Path, $Arguments)
    $start.UseShellExecute = $false
    $start.CreateNoWindow = $true
    $start.RedirectStandardInput = $start.RedirectStandardOutput = $start.RedirectStandardError = $true
    foreach ($name in $Environment.Keys) {
        $start.EnvironmentVariables[$name] = $Environment[$name]
    }
    try {
        $process = [Diagnostics.Process]::Start($start)
    }
    catch [ComponentModel.Win32Exception] {
        return @{ Ran = $false; Succeeded = $false; Text = ''; Errors = $_.Exception.Message }
    }
    try {
        $waiting = [Diagnostics.Stopwatch]::StartNew()
        $outputs = [char[]]::new($OutputLimit), [char[]]::new($ErrorLimit)
        $text = $process.StandardOutput.ReadBlockAsync($outputs[0], 0, $OutputLimit)
        $errors = $process.StandardError.ReadBlockAsync($outputs[1], 0, $ErrorLimit)
        $written = $process.StandardInput.BaseStream.WriteAsync($InputBytes, 0, $InputBytes.Length)
        # A program may end without reading its input.
        if ([Threading.Tasks.Task]::WaitAny(@($written, $text), $Timeout * 1000) -eq 0 -and -not $written.IsFaulted) {
            $process.StandardInput.Close()
        }
        $left = [Math]::Max($Timeout * 1000 - $waiting.ElapsedMilliseconds, 0)
        if (-not $text.Wait($left) -or $text.Result -eq $OutputLimit -or -not $process.WaitForExit($left)) {
            $process.Kill()
            return @{ Ran = $false; Succeeded = $false; Text = ''; Errors = "no complete answer within $Timeout s" }
        }
        @{
            Ran = $true
            Succeeded = $process.ExitCode -eq 0
            Text = [string]::new($outputs[0], 0, $text.Result)
            Errors = [string]::new($outputs[1], 0, $errors.Result)
        }
    }
    finally {
        $process.Dispose()
    }
}

Export-ModuleMember -Function Find-Program, Invoke-Program
