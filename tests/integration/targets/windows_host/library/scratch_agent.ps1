#!powershell

# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# A Puppet agent under a name of its own in the temporary folder, so that the host's identity is never touched.

#AnsibleRequires -CSharpUtil Ansible.Basic

$spec = @{
    options = @{
        state = @{ type = 'str'; required = $true; choices = 'present', 'examined', 'absent' }
        server = @{ type = 'str' }
        folder = @{ type = 'path' }
    }
}
$module = [Ansible.Basic.AnsibleModule]::Create($args, $spec)
$result, $folder = $module.Result, $module.Params.folder

if ($module.Params.state -eq 'absent') {
    Remove-Item -LiteralPath $folder -Recurse -Force
    $module.ExitJson()
}
if ($module.Params.state -eq 'present') {
    $result.certname = $name = "nodecert-test-$([guid]::NewGuid().ToString('N').Substring(0, 8))"
    $result.folder = $folder = [IO.Path]::GetTempPath() + $name
    $result.config = "$folder/puppet.conf"
    $server, $key = [uri]$module.Params.server, "$folder/ssl/private_keys/$name.pem"
    $null = New-Item -Path $key -Value 'damaged' -Force
    [IO.File]::WriteAllLines($result.config, [string[]]@(
            '[main]', "certname = $name", "server = $($server.Host)", "masterport = $($server.Port)"
            'keylength = 2048'; 'ssl', 'var', 'log', 'run', 'code', 'public' | ForEach-Object { "${_}dir = $folder/$_" }
        ))
    # Network Service is on no ACL that a repair would make up.
    $acl = Get-Acl -LiteralPath $key
    $acl.SetSecurityDescriptorSddlForm('O:BAG:SYD:P(A;;FA;;;SY)(A;;FA;;;BA)(A;;FR;;;NS)', 'Owner, Group, Access')
    Set-Acl -LiteralPath $key -AclObject $acl
}

# Before the agent runs, since it sets the ACLs of its files anew.
$keys = Get-ChildItem -LiteralPath $folder -Recurse -Filter '*nodecert-test-*.pem' | Where-Object { $_.Directory.Name -ne 'certs' }
$result.key_acls = [string[]]@($keys | ForEach-Object { (Get-Acl -LiteralPath $_.FullName).Sddl -creplace 'D:PAI', 'D:P' })

if ($module.Params.state -eq 'examined') {
    $ErrorActionPreference = 'Continue'
    $result.output = "$(puppet ssl verify --confdir $folder 2>&1)"
    $result.verified = $LASTEXITCODE -eq 0
}
$module.ExitJson()
