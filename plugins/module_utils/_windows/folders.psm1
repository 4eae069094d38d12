# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# Change a file all at once or not at all, and never through a link.
#
# A content has Data, and at most one of Sddl, DetachedSddl and Private. With none, the file inherits its folder's ACL.

#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.files
#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.problems
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.security

# Any user may make a junction, and .NET cannot ask who made it without following it. So none is followed.
function Assert-NoLink {
    param([string]$Path)

    for ($step = $Path; $step; $step = [IO.Path]::GetDirectoryName($step)) {
        # What is not there has the attributes -1.
        $attributes = [int][IO.FileInfo]::new($step).Attributes
        if ($attributes -ne -1 -and ($attributes -band [int][IO.FileAttributes]::ReparsePoint)) {
            throw [RepairError]::Obstacle("$step is a link or junction, and a repair follows none. Name the real folder in puppet.conf.")
        }
    }
}

function New-HiddenName {
    param([string]$Folder)

    [IO.Path]::Combine($Folder, ".nodecert-$([guid]::NewGuid().ToString('N').Substring(0, 12))")
}

# Does nothing to a folder that is there. A private one gets its name only once it is private.
function New-Folder {
    param([string]$Path, [switch]$Private)

    Assert-NoLink $Path
    if ([IO.Directory]::Exists($Path)) {
        return
    }
    $parent = [IO.Path]::GetDirectoryName($Path)
    $draft = if ($Private) { New-HiddenName $parent } else { $Path }
    try {
        $null = [IO.Directory]::CreateDirectory($draft)
        if ($Private) {
            Set-PrivateSecurity $draft
            if ([NodeFile]::List($draft)) {
                throw [RepairError]::Obstacle("Another user wrote in $draft before it could be closed.")
            }
            [IO.Directory]::Move($draft, $Path)
        }
    }
    catch [IO.IOException], [UnauthorizedAccessException] {
        # Another repair may have been quicker.
        if (-not [IO.Directory]::Exists($Path)) {
            throw [RepairError]::Obstacle("Cannot write in $parent", $_.Exception)
        }
    }
    finally {
        if ($Private -and [IO.Directory]::Exists($draft) -and -not [NodeFile]::List($draft)) {
            [IO.Directory]::Delete($draft)
        }
    }
}

# Null for a file that is not there.
function Read-Content {
    param([string]$Path)

    Assert-NoLink $Path
    try {
        @{ Data = [NodeFile]::Read($Path, [NodeFile]::CrlLimit); Sddl = Get-Security $Path }
    }
    catch [FileProblem] {
        if ($_.Exception.State -ne 'missing') {
            throw [RepairError]::Obstacle("$($_.Exception.Message).")
        }
    }
}

function Test-SameContent {
    param([hashtable]$First, [hashtable]$Second)

    if ($First -and $Second) { [NodeFile]::Same($First.Data, $Second.Data) } else { -not $First -and -not $Second }
}

# Writes a hidden file for Complete-StagedFile and returns its path, or leaves nothing behind.
function New-StagedFile {
    param([string]$Folder, [hashtable]$Content)

    Assert-NoLink $Folder
    $path, $written = (New-HiddenName $Folder), $false
    try {
        [IO.File]::Open($path, [IO.FileMode]::CreateNew).Dispose()
        if ($Content.Private) { Set-PrivateSecurity $path }
        if ($Content.Sddl) { Set-Security $path $Content.Sddl }
        if ($Content.DetachedSddl) { Set-Security $path $Content.DetachedSddl -Detach }
        # An ACL does not shut out a reader who came before it. Opening the file unshared fails if there is one.
        $stream = [IO.File]::Open($path, [IO.FileMode]::Open, [IO.FileAccess]::Write, [IO.FileShare]::None)
        try {
            $stream.Write($Content.Data, 0, $Content.Data.Length)
            $stream.Flush($true)
        }
        finally {
            $stream.Dispose()
        }
        $written = $true
        $path
    }
    catch [IO.IOException], [UnauthorizedAccessException] {
        throw [RepairError]::Obstacle("Cannot write in $Folder", $_.Exception)
    }
    finally {
        if (-not $written) { Remove-File $path }
    }
}

# A virus scanner holds a new file for a moment. A replacement that fails over that may have removed the old file.
# With Backup, the old file gets that name. Without Staged, that is all that happens.
function Complete-StagedFile {
    param([string]$Staged, [string]$Path, [string]$Backup)

    foreach ($pause in 100, 500, 2000) {
        try {
            return Move-OverFile $Staged $Path $Backup
        }
        catch [IO.IOException] {
            Start-Sleep -Milliseconds $pause
        }
    }
    Move-OverFile $Staged $Path $Backup
}

function Move-OverFile {
    param([string]$Staged, [string]$Path, [string]$Backup)

    Assert-NoLink $Path
    if (-not $Staged) {
        return [IO.File]::Move($Path, $Backup)
    }
    if (-not [IO.File]::Exists($Path)) {
        return [IO.File]::Move($Staged, $Path)
    }
    $wasReadOnly = Clear-ReadOnly $Path
    try {
        # The .NET Framework has no other way to rename over a file, and this one carries the old file's ACL over.
        if ($Backup) { [IO.File]::Replace($Staged, $Path, $Backup) } else { [IO.File]::Replace($Staged, $Path, [NullString]::Value) }
    }
    finally {
        if ($wasReadOnly -and [IO.File]::Exists($Path)) {
            [IO.FileInfo]::new($Path).IsReadOnly = $true
        }
    }
}

function Write-File {
    param([string]$Path, [hashtable]$Content)

    $staged = New-StagedFile ([IO.Path]::GetDirectoryName($Path)) $Content
    try {
        Complete-StagedFile $staged $Path
    }
    catch [IO.IOException], [UnauthorizedAccessException] {
        throw [RepairError]::Obstacle("Cannot write $Path", $_.Exception)
    }
    finally {
        Remove-File $staged
    }
}

function Remove-File {
    param([string]$Path)

    if ([IO.File]::Exists($Path)) {
        Assert-NoLink $Path
        $null = Clear-ReadOnly $Path
        [IO.File]::Delete($Path)
    }
}

# Removes what a step that was cut short has left. What cannot be removed does no harm where it is.
function Clear-HiddenFile {
    param([string]$Folder)

    foreach ($name in [NodeFile]::List($Folder) -cmatch '^\.nodecert-[0-9a-f]{12}\z') {
        try {
            Remove-File ([IO.Path]::Combine($Folder, $name))
        }
        catch [IO.IOException], [UnauthorizedAccessException] {
            Write-Verbose $_.Exception.Message
        }
    }
}

# Stands, in a rehearsal, for data that is still to come. NTFS cannot compress it.
function New-Placeholder {
    param([int]$Size)

    $data = [byte[]]::new($Size)
    [Random]::new().NextBytes($data)
    , $data
}

# The attribute stops even an administrator. Returns whether it has taken that off.
function Clear-ReadOnly {
    param([string]$Path)

    $file = [IO.FileInfo]::new($Path)
    if (-not $file.IsReadOnly) {
        return $false
    }
    $file.IsReadOnly = $false
    -not [IO.FileInfo]::new($Path).IsReadOnly
}

Export-ModuleMember -Function Assert-NoLink, New-HiddenName, New-Placeholder, New-Folder, Read-Content, Test-SameContent
Export-ModuleMember -Function New-StagedFile, Complete-StagedFile, Write-File, Remove-File, Clear-HiddenFile
