#!powershell

# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

#Requires -Version 5.1
#AnsibleRequires -CSharpUtil Ansible.Basic
#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.plain
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.material

$spec = @{
    options = @{
        cert = @{ type = 'path' }
        key = @{ type = 'path'; no_log = $false }
        csr = @{ type = 'path' }
        passfile = @{ type = 'path'; no_log = $false }
    }
    supports_check_mode = $true
}
$module = [Ansible.Basic.AnsibleModule]::Create($args, $spec)
$params = $module.Params

try {
    $password = if ($params.passfile) { Read-Password $params.passfile }
}
catch [FileProblem] {
    $module.FailJson("$($_.Exception.Message).")
}

$evidence = @{}
if ($params.cert) { $evidence.cert = Read-Material certificates $params.cert }
if ($params.key) { $evidence.key = Read-Material sha256 $params.key -Password $password }
if ($params.csr) { $evidence.request = Read-Material request $params.csr }

$module.Result.evidence = [Plain]::Unwrap($evidence)
$module.ExitJson()
