# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# Owners and access lists, as SDDL text, which is the same in every language.

#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.problems

# For SYSTEM and Administrators alone, whatever the parent folder hands down.
$PrivateFile = 'O:BAG:SYD:P(A;;FA;;;SY)(A;;FA;;;BA)'
$PrivateFolder = 'O:BAG:SYD:P(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)'

function Get-Security {
    param([string]$Path)

    (Get-Acl -LiteralPath $Path).Sddl
}

# With Detach, the entries that were inherited become the file's own, so that they hold in another folder too.
function Set-Security {
    param([string]$Path, [string]$Sddl, [switch]$Detach)

    try {
        $acl = Get-Acl -LiteralPath $Path
        $acl.SetSecurityDescriptorSddlForm($Sddl, 'Owner, Group, Access')
        if ($Detach) {
            $acl.SetAccessRuleProtection($true, $true)
        }
        Set-Acl -LiteralPath $Path -AclObject $acl
    }
    catch {
        $folder = [IO.Path]::GetDirectoryName($Path)
        throw [RepairError]::Obstacle("Cannot set an ACL in $folder, which takes an administrator: $($_.Exception.Message)")
    }
}

function Set-PrivateSecurity {
    param([string]$Path)

    Set-Security $Path $(if ([IO.Directory]::Exists($Path)) { $PrivateFolder } else { $PrivateFile })
}

# An owner can always change the list, so the owner counts too.
function Test-PrivateSecurity {
    param([string]$Path)

    (Get-Security $Path) -cmatch '^O:(BA|SY)(G:[\w-]+)?D:[PAIR]*(\((D;[^()]*|A;[^()]*;(BA|SY))\))+\z'
}

Export-ModuleMember -Function Get-Security, Set-Security, Set-PrivateSecurity, Test-PrivateSecurity
