# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# Loads the collection's utilities as Ansible would, then runs each script that arrives as a line of JSON.

param([string]$Utilities, [string]$AnsibleUtilities)

$ErrorActionPreference = 'Stop'
$WarningPreference = 'SilentlyContinue'
Import-Module "$AnsibleUtilities/powershell/Ansible.ModuleUtils.AddType.psm1"
$sources = @(Get-Item "$Utilities/*.cs", "$AnsibleUtilities/csharp/Ansible.Basic.cs" | Get-Content -Raw)
Add-CSharpType -References $sources
foreach ($file in Get-Item "$Utilities/*.psm1") {
    New-Module -Name $file.BaseName -ScriptBlock ([scriptblock]::Create((Get-Content $file -Raw))) | Import-Module -Global
}

while ($line = [Console]::In.ReadLine()) {
    $request = ConvertFrom-Json $line -AsHashtable
    $request.env.GetEnumerator() | ForEach-Object { [Environment]::SetEnvironmentVariable($_.Key, $_.Value) }
    $global:complex_args = $request.arguments
    try {
        & $request.script
    }
    catch {
        ConvertTo-Json -Compress @{ crashed = "$_`n$($_.ScriptStackTrace)" }
    }
}
