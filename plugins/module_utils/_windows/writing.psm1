# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# Whether a volume is too full for the agent's files, or read-only. ruby/writing.rb finds the other obstacles.
# Nothing is written to find out.

#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.files

$Cluster = 4KB
# ERROR_SHARING_VIOLATION and ERROR_LOCK_VIOLATION: a program has the file open.
$InUse = 32, 33

function Get-WriteObstacle {
    param([string[]]$Paths)

    $named = @{}
    foreach ($path in $Paths) {
        $folder = $path
        while ($folder -and -not [IO.Directory]::Exists($folder)) {
            $folder = [IO.Path]::GetDirectoryName($folder)
        }
        $reason = if ($folder) { @(Get-VolumeProblem $folder $path)[0] }
        if ($reason -and -not $named["$([IO.Path]::GetPathRoot($folder)) $reason"]) {
            $named["$([IO.Path]::GetPathRoot($folder)) $reason"] = $true
            @{ path = $folder; reason = $reason }
        }
    }
}

function Get-VolumeProblem {
    param([string]$Folder, [string]$Path)

    if (Test-WriteProtected $Folder) {
        return 'is on a read-only file system'
    }
    try {
        $free = [IO.DriveInfo]::new($Folder).TotalFreeSpace
    }
    catch [ArgumentException], [IO.IOException], [UnauthorizedAccessException] {
        return  # A share has no drive.
    }
    # A new file is written beside the old one, while a lock takes a cluster.
    $needed = $Cluster + $(if ([IO.File]::Exists($Path)) { [IO.FileInfo]::new($Path).Length } else { 0 })
    if ($free -lt $needed) {
        "is on a full file system ($([Math]::Floor($free / 1KB)) KiB are free)"
    }
}

# Opening one of its files for writing changes nothing, and fails if the volume is read-only.
function Test-WriteProtected {
    param([string]$Folder)

    $file = [NodeFile]::List($Folder) | ForEach-Object { "$Folder/$_" } |
        Where-Object { $_ -match '\.(pem|yaml|json)\z' -and [IO.File]::Exists($_) -and [IO.FileInfo]::new($_).Length } | Select-Object -First 1
    if (-not $file) {
        return $false
    }
    try {
        [IO.File]::Open($file, 'Open', 'Write', 'ReadWrite, Delete').Dispose()
        $false
    }
    catch [IO.FileNotFoundException], [UnauthorizedAccessException] {
        $false  # The rights of this login are not those of the service.
    }
    catch [IO.IOException] {
        ($_.Exception.GetBaseException().HResult -band 0xFFFF) -notin $InUse
    }
}

Export-ModuleMember -Function Get-WriteObstacle
