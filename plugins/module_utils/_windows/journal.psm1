# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# Read what earlier repairs left in a node's quarantine. quarantine.psm1 writes it.

#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.files

# A file that is missing or damaged has no fields.
function Read-JsonFile {
    param([string]$Path)

    $fields = @{}
    try {
        $value = ConvertFrom-Json -InputObject ([Text.Encoding]::UTF8.GetString([NodeFile]::Read($Path, [NodeFile]::ConfigLimit)))
    }
    catch {
        return $fields
    }
    if ($value -is [Management.Automation.PSCustomObject]) {
        $value.PSObject.Properties | ForEach-Object { $fields[$_.Name] = $_.Value }
    }
    $fields
}

# The dated folders, oldest first.
function Get-QuarantineFolder {
    param([string]$Root)

    [NodeFile]::List($Root) | Where-Object { $_ -match '^[0-9]' } | ForEach-Object { [IO.Path]::Combine($Root, $_) }
}

function Get-UnfinishedFolder {
    param([string]$Root, [string]$Name)

    Get-QuarantineFolder $Root | Where-Object {
        $manifest = Read-JsonFile "$_/manifest.json"
        $Name.Equals($manifest.name) -and $false.Equals($manifest.finished)
    }
}

Export-ModuleMember -Function Read-JsonFile, Get-QuarantineFolder, Get-UnfinishedFolder
