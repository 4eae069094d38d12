# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# Read what earlier repairs left in a node's quarantine. quarantine.psm1 writes it.

#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.files
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.material

function Get-QuarantineRoot {
    param([string]$Beside)

    [IO.Path]::GetFullPath([IO.Path]::Combine($Beside, '..', 'nodecert-quarantine'))
}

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

# Who holds the node's lease, and the newest unfinished repair of this name with its old certificate.
function Read-Journal {
    param([string]$Root, [string]$Name)

    $evidence = @{ holder = (Read-JsonFile "$Root/lease.json").holder; unfinished = $null; certificates = $null }
    foreach ($folder in Get-UnfinishedFolder $Root $Name) {
        $evidence.unfinished = $folder
        $previous = Read-Material certificates "$folder/previous-certificate.pem"
        if ($previous.certificates) {
            $evidence.certificates = $previous.certificates
        }
    }
    $evidence
}

Export-ModuleMember -Function Get-QuarantineRoot, Read-JsonFile, Get-QuarantineFolder, Get-UnfinishedFolder, Read-Journal
