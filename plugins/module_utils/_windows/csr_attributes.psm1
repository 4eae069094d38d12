# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# The trusted facts that csr_attributes.yaml asks for, and Puppet's names for their OIDs.

#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.files
#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.plain_yaml

$PuppetArc = '1.3.6.1.4.1.34380.1'
$Registered = -split '
    uuid instance_id image_name preshared_key cost_center product project application service employee created_by
    environment role software_version department cluster provisioner region datacenter zone network securitypolicy
    cloudplatform apptier hostname owner
'

function Get-OidByShortName {
    $oids = [Collections.Generic.Dictionary[string, string]]::new()
    foreach ($name in $Registered) {
        $oids["pp_$name"] = "$PuppetArc.1.$($oids.Count + 1)"
    }
    $oids['pp_authorization'] = "$PuppetArc.3.1"
    $oids['pp_auth_role'] = "$PuppetArc.3.13"
    $oids['pp_cli_auth'] = "$PuppetArc.3.39"
    $oids
}

function New-ExtensionProblem {
    param([string]$State, $Problem)

    @{ state = $State; problem = $Problem; extensions = @{}; has_custom_attributes = $false }
}

# Custom attributes, which hold the challenge password, are never returned.
function Read-ExtensionRequest {
    param([string]$Path)

    try {
        $document = [PlainYaml]::Load([NodeFile]::Read($Path, [NodeFile]::ConfigLimit))
    }
    catch [FileProblem] {
        $state = $_.Exception.State -replace 'not_a_file|too_large', 'invalid'
        return New-ExtensionProblem $state $(if ($state -eq 'missing') { $null } else { $_.Exception.Message })
    }
    catch [NotPlainYaml] {
        return New-ExtensionProblem not_plain "${Path}: $($_.Exception.Message)"
    }

    $sections = @(if ($document -is [Collections.IDictionary]) { $document.GetEnumerator() })
    if (($document -and $document -isnot [Collections.IDictionary]) -or ($sections | Where-Object { $_.Key -cnotmatch '^(custom_attributes|extension_requests)\z' })) {
        return New-ExtensionProblem invalid "$Path may hold only custom_attributes and extension_requests"
    }
    foreach ($section in $sections | Where-Object { $_.Value -and $_.Value -isnot [Collections.IDictionary] }) {
        return New-ExtensionProblem invalid "${Path}: $($section.Key) must be a mapping"
    }

    $oids, $extensions = (Get-OidByShortName), @{}
    foreach ($request in $sections | Where-Object { $_.Key -eq 'extension_requests' -and $_.Value } | ForEach-Object { $_.Value.GetEnumerator() }) {
        $name, $value = $request.Key, $request.Value
        $oid = if ($oids.ContainsKey($name)) { $oids[$name] } else { $name }
        if ($oid -notmatch '^[0-2](\.(0|[1-9][0-9]{0,39})){1,40}\z') {
            # A misplaced line could put a secret where a name belongs.
            $shown = if ($name -cmatch '^(pp_\w{1,40}|challengePassword)\z') { $name } else { 'a key' }
            return New-ExtensionProblem invalid "${Path}: $shown under extension_requests is no known name or OID"
        }
        if ($value -is [Collections.ICollection] -or $value -is [AmbiguousYaml]) {
            return New-ExtensionProblem not_plain "${Path}: put the value of $name in quotes"
        }
        $extensions[$oid] = if ($value -is [bool]) { "$value".ToLowerInvariant() } else { "$value" }
    }
    $hasCustom = [bool]($sections | Where-Object { $_.Key -eq 'custom_attributes' -and $_.Value -and $_.Value.Count })
    @{ state = 'ok'; problem = $null; extensions = $extensions; has_custom_attributes = $hasCustom }
}

Export-ModuleMember -Function Get-OidByShortName, Read-ExtensionRequest
