# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# Replace a set of files whole or not at all. _node/swap.py has its twin.
#
# A change has a Path, and its Old and New content, where null is a file that is not there.
# All that needs space is written before the first rename. Each old file keeps a hidden name until the last is done.

#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.problems
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.folders
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.guard
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.security

# Those of the contents, by their paths, that make a difference. Missing folders are made.
function Get-Change {
    param([Collections.IDictionary]$Content)

    foreach ($path in $Content.Keys) {
        $new, $old = $Content[$path], (Read-Content $path)
        if (-not (Test-SameContent $new $old)) {
            if ($new -and $old -and -not $new.Sddl) {
                $new = @{ Data = $new.Data; Sddl = $old.Sddl }
            }
            New-Folder ([IO.Path]::GetDirectoryName($path))
            @{ Path = $path; Old = $old; New = $new }
        }
    }
}

# In a rehearsal, each file gives way to a copy of itself and takes its place again.
# The Guard puts the old files back if this process is killed between two renames.
function Invoke-Swap {
    param([hashtable[]]$Change, [Diagnostics.Process]$Guard, [switch]$Rehearsal)

    try {
        $moves = @($Change | ForEach-Object { New-Move $_ -Rehearsal:$Rehearsal })
        Set-Undo $Guard $moves
        $begun = [Collections.Generic.List[hashtable]]::new()
        try {
            foreach ($move in $moves) {
                $begun.Insert(0, $move)
                Complete-StagedFile $move.Staged $move.Path $move.Backup
            }
        }
        catch {
            $obstacle = [RepairError]::Obstacle("Cannot replace $($begun[0].Path)", $_.Exception)
            Undo-Move $begun
            throw $obstacle
        }
        if ($Rehearsal) {
            Undo-Move $begun
        }
    }
    finally {
        Set-Undo $Guard @()
        $Change | ForEach-Object { [IO.Path]::GetDirectoryName($_.Path) } | Sort-Object -Unique | ForEach-Object { Clear-HiddenFile $_ }
    }
    # A replacement has kept the ACL that was there, and a restore wants an earlier one.
    $Change | Where-Object { $_.Old -and $_.New -and $_.New.Sddl -cne $_.Old.Sddl } | ForEach-Object { Set-Security $_.Path $_.New.Sddl }
}

function New-Move {
    param([hashtable]$Change, [switch]$Rehearsal)

    $folder = [IO.Path]::GetDirectoryName($Change.Path)
    $move = @{ Path = $Change.Path; Staged = $null; Backup = $null }
    if ($Change.New) {
        $move.Staged = New-StagedFile $folder $Change.New
    }
    if ($Change.Old) {
        $move.Backup = New-HiddenName $folder
    }
    if ($Rehearsal -and $Change.Old) {
        $move.Staged = New-StagedFile $folder $Change.Old
    }
    elseif ($Rehearsal) {
        # The agent must not find a placeholder under the true name.
        $move.Path = New-HiddenName $folder
    }
    $move
}

function Undo-Move {
    param([hashtable[]]$Move)

    $stuck = foreach ($each in $Move) {
        try {
            if ([IO.File]::Exists($each.Path) -and (-not $each.Staged -or [IO.File]::Exists($each.Staged))) {
                continue  # It never moved.
            }
            if ($each.Backup) {
                Complete-StagedFile $each.Backup $each.Path
            }
            else {
                Remove-File $each.Path
            }
        }
        catch {
            "$($each.Path) ($($_.Exception.GetBaseException().Message.Trim().TrimEnd('.')))"
        }
    }
    if ($stuck) {
        throw [RepairError]::new("The files were only partly replaced, and $($stuck -join ', ') could not be put back. Remove the cause, and run the repair again.")
    }
}

Export-ModuleMember -Function Get-Change, Invoke-Swap
