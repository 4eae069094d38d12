# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# One repair's folder on the node: every file that it replaces is kept there first, with its ACL.

#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.files
#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.plain
#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.problems
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.folders
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.security
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.swap

$Format = 1
$LeaseSeconds = 300
$ManifestBytes = 4096

# Users may make folders under %ProgramData%, and a restore does what the manifest says.
function Assert-PrivateFolder {
    param([string]$Path, [switch]$Create)

    if ($Create) { New-Folder $Path -Private } else { Assert-NoLink $Path }
    if (-not [IO.Directory]::Exists($Path)) {
        throw [RepairError]::Obstacle("$Path is not a folder.")
    }
    if (-not (Test-PrivateSecurity $Path)) {
        throw [RepairError]::Obstacle("$Path must belong to SYSTEM and Administrators alone, since it holds private keys.")
    }
}

function Write-JsonFile {
    param([string]$Path, [hashtable]$Value)

    Write-File $Path @{ Data = [Text.Encoding]::UTF8.GetBytes((ConvertTo-Json -InputObject ([Plain]::Unwrap($Value)) -Depth 20)) }
}

# A file that is missing or damaged has no fields.
function Read-JsonFile {
    param([string]$Path)

    try {
        $text = [Text.Encoding]::UTF8.GetString([NodeFile]::Read($Path, [NodeFile]::ConfigLimit))
        $value = [Plain]::AsHashtables((ConvertFrom-Json -InputObject $text))
    }
    catch {
        $value = $null
    }
    if ($value -is [hashtable]) { $value } else { @{} }
}

# The dated folders, oldest first.
function Get-QuarantineFolder {
    param([string]$Root)

    [NodeFile]::List($Root) | Where-Object { $_ -match '^[0-9]' } | ForEach-Object { [IO.Path]::Combine($Root, $_) }
}

# Holds the node for one step, which gets the quarantine. The lease outlives the step, so that two repairs never interleave.
# With Begin, a lease is taken if it is free, has lapsed, or is that of Supersedes, a run known to be dead.
function Use-Quarantine {
    param([string]$Root, [string]$Holder, [string]$Agent, [string]$Name, [bool]$Begin, [string]$Supersedes, [scriptblock]$Step)

    Assert-PrivateFolder $Root -Create
    try {
        $lock = [IO.File]::Open("$Root/step.lock", [IO.FileMode]::OpenOrCreate, [IO.FileAccess]::ReadWrite, [IO.FileShare]::None)
    }
    catch [IO.IOException] {
        if (-not [IO.File]::Exists("$Root/step.lock")) { throw }
        throw [RepairError]::new('Another repair is changing this node right now.', 'agent_busy')
    }
    try {
        Request-Lease $Root $Holder $Begin $Supersedes
        $store = Open-Quarantine $Root $Holder $Agent $Name
        try {
            & $Step $store
        }
        catch {
            # A repair that stops in its first step, with nothing replaced, leaves no folder to call for another.
            if ($Begin -and $store.IsNew -and [IO.Directory]::Exists($store.Path)) {
                [IO.Directory]::Delete($store.Path, $true)
            }
            Remove-Lease $store
            throw
        }
    }
    finally {
        $lock.Dispose()
    }
}

function Request-Lease {
    param([string]$Root, [string]$Holder, [bool]$Begin, [string]$Supersedes)

    $lease = Read-JsonFile "$Root/lease.json"
    $other = "$($lease.holder)"
    if ($other -cne $Holder -and -not $Begin) {
        throw [RepairError]::new('Another repair has taken over this node.')
    }
    if ($other -cnotin '', $Holder, $Supersedes -and [Math]::Abs([Plain]::Now() - ($lease.renewed -as [double])) -lt $LeaseSeconds) {
        throw [RepairError]::new("Another repair ($other) holds this node. Its lease lapses $LeaseSeconds s after its last step.", 'agent_busy')
    }
    Write-JsonFile "$Root/lease.json" @{ holder = $Holder; renewed = [Plain]::Now() }
}

function Remove-Lease {
    param([hashtable]$Store)

    Remove-File "$($Store.Root)/lease.json"
}

# A run is known by its holder, which ends in a token that is safe in a file name.
function Open-Quarantine {
    param([string]$Root, [string]$Holder, [string]$Agent, [string]$Name)

    $suffix = "-$Agent-$($Holder -replace '^.*:|[^0-9A-Za-z]')"
    $dated = [datetime]::UtcNow.ToString("yyyyMMdd'T'HHmmss'Z'", [Globalization.CultureInfo]::InvariantCulture) + $suffix
    $path = @(Get-QuarantineFolder $Root | Where-Object { $_.EndsWith($suffix) }; [IO.Path]::Combine($Root, $dated))[0]
    $manifest = Read-JsonFile "$path/manifest.json"
    if (-not $manifest.format) {
        $manifest = @{ format = $Format; agent = $Agent; name = $Name; finished = $false; files = @() }
    }
    @{ Root = $Root; Path = $path; Manifest = $manifest; IsNew = -not [IO.Directory]::Exists($path) }
}

function Save-Manifest {
    param([hashtable]$Store)

    Assert-PrivateFolder $Store.Path -Create
    Write-JsonFile "$($Store.Path)/manifest.json" $Store.Manifest
}

# Stores a file of the repair's own.
function Save-KeptFile {
    param([hashtable]$Store, [string]$Name, [byte[]]$Data)

    Assert-PrivateFolder $Store.Path -Create
    Write-File "$($Store.Path)/$Name" @{ Data = $Data }
}

# A file that this repair or an earlier one has kept.
function Read-PrivateFile {
    param([string]$Path)

    Assert-PrivateFolder ([IO.Path]::GetDirectoryName($Path))
    $content = Read-Content $Path
    if (-not $content) {
        throw [RepairError]::new("$Path is gone. Run the repair again.")
    }
    , $content.Data
}

# Does all that Update-File would, and undoes it. AlsoKept has the sizes of the repair's other files.
# Only writing tells whether there is room, since a quota does not show as a full disk.
function Invoke-Rehearsal {
    param([hashtable]$Store, [Collections.IDictionary]$Content, [Diagnostics.Process]$Guard, [int[]]$AlsoKept)

    $changes = @(Get-Change $Content)
    # The quarantine will hold each new file and each old one, and write its manifest and its lease anew.
    $sizes = @($changes | ForEach-Object { $_.Old, $_.New } | Where-Object { $_ } | ForEach-Object { $_.Data.Length })
    try {
        foreach ($size in $sizes + $AlsoKept + @($ManifestBytes) * 3) {
            $null = New-StagedFile $Store.Root @{ Data = New-Placeholder $size }
        }
        Invoke-Swap $changes $Guard -Rehearsal
    }
    finally {
        Clear-HiddenFile $Store.Root
    }
}

# Puts each content in place, or for null only moves the file aside. Returns the paths that changed.
# If one file cannot be replaced, none is.
function Update-File {
    param([hashtable]$Store, [Collections.IDictionary]$Content, [Diagnostics.Process]$Guard)

    $changes = @(Get-Change $Content)
    if (-not $changes) {
        return
    }
    $changes | ForEach-Object { Save-Original $Store $_.Path $_.Old }
    Save-Manifest $Store
    $wasNew, $Store.IsNew = $Store.IsNew, $false
    try {
        Invoke-Swap $changes $Guard
    }
    catch [RepairError] {
        $Store.IsNew = $wasNew -and $_.Exception.Hold
        throw
    }
    $changes.Path
}

function Save-Original {
    param([hashtable]$Store, [string]$Path, [hashtable]$Old)

    $entry = @{ path = $Path; stored = $null; sddl = $Old.Sddl }
    if ($Old) {
        # Short, because the .NET Framework ends a path at 260 characters.
        $entry.stored = "$($Store.Manifest.files.Count + 1)-$([IO.Path]::GetFileName($Path) -replace '^.+(?=.{100}\z)')"
        Assert-PrivateFolder $Store.Path -Create
        Write-File "$($Store.Path)/$($entry.stored)" @{ Data = $Old.Data; DetachedSddl = $Old.Sddl }
    }
    if ($Old -or $Path -notin $Store.Manifest.files.path) {
        $Store.Manifest.files += $entry
    }
}

# Closes this repair and those that it resumed, so that their old identity is not used again.
function Complete-Quarantine {
    param([hashtable]$Store)

    foreach ($folder in Get-QuarantineFolder $Store.Root) {
        $manifest = Read-JsonFile "$folder/manifest.json"
        if ($Store.Manifest.name.Equals($manifest.name) -and $false.Equals($manifest.finished)) {
            $manifest.finished = $true
            Write-JsonFile "$folder/manifest.json" $manifest
        }
    }
    Remove-Lease $Store
}

# Puts back what a repair replaced. What is there now goes into a quarantine of its own.
function Restore-Quarantine {
    param([string]$Path, [string]$Holder, [bool]$CheckMode)

    Assert-PrivateFolder $Path
    $manifest = Read-JsonFile "$Path/manifest.json"
    if ($manifest.format -ne $Format) {
        throw [RepairError]::new("$Path has no manifest.json of format $Format.")
    }
    # One that was cut short may have come that far too.
    if ($manifest['goal'] -and $manifest['goal']['revokes']) {
        throw [RepairError]::new('That repair has revoked the old certificate, or will. The agent would fail with the old files.')
    }
    # A file's first entry has what was there before the repair.
    $originals = @{}
    foreach ($entry in $manifest.files) {
        if ($originals.ContainsKey($entry.path)) { continue }
        $content = if ($entry.stored) { Read-Content "$Path/$($entry.stored)" }
        if ($entry.stored -and -not $content) {
            throw [RepairError]::new("$([IO.Path]::Combine($Path, $entry.stored)) is missing, so nothing was restored.")
        }
        $originals[$entry.path] = if ($content) { @{ Data = $content.Data; Sddl = $entry.sddl } } else { $null }
    }
    $differing = @($originals.Keys | Where-Object { -not (Test-SameContent $originals[$_] (Read-Content $_)) } | Sort-Object)
    if ($CheckMode -or -not $differing) {
        return @{ restored = $differing; quarantine = $null }
    }
    Use-Quarantine ([IO.Path]::GetDirectoryName($Path)) $Holder $manifest.agent $manifest.name -Begin $true -Step {
        $restored = @(Update-File $args[0] $originals | Sort-Object)
        Complete-Quarantine $args[0]
        @{ restored = $restored; quarantine = $args[0].Path }
    }
}

Export-ModuleMember -Function Use-Quarantine, Remove-Lease, Save-Manifest, Save-KeptFile, Read-PrivateFile
Export-ModuleMember -Function Invoke-Rehearsal, Update-File, Complete-Quarantine, Restore-Quarantine
