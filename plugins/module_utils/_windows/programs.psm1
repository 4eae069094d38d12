# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# Find and run the node's own tools, with a bounded wait.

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
        $text, $errors = $process.StandardOutput.ReadToEndAsync(), $process.StandardError.ReadToEndAsync()
        try {
            $process.StandardInput.BaseStream.Write($InputBytes, 0, $InputBytes.Length)
            $process.StandardInput.Close()
        }
        catch [IO.IOException] {
            Write-Verbose "$Path ended without reading its input."
        }
        if (-not $process.WaitForExit($Timeout * 1000)) {
            $process.Kill()
            return @{ Ran = $false; Succeeded = $false; Text = ''; Errors = "no answer within $Timeout s" }
        }
        @{ Ran = $true; Succeeded = $process.ExitCode -eq 0; Text = $text.Result; Errors = $errors.Result }
    }
    finally {
        $process.Dispose()
    }
}

Export-ModuleMember -Function Find-Program, Invoke-Program
