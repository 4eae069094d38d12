# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# Where Puppet's and OpenVox's installers put the agent on Windows.

#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.files
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.programs
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.service

$MaxHomes = 100
# An agent that is not run as an administrator keeps everything in its user's profile: confdir, then vardir.
$UserFolders = @{ '.puppetlabs/etc/puppet' = '.puppetlabs/opt/puppet/cache'; '.puppet' = '.puppet/var' }

# The agent's service runs in the system folder, so that is where a relative path starts.
function Get-FullPath {
    param([string]$Path)

    $expanded = if ($Path -match '^~([\\/]|\z)') { $env:USERPROFILE + $Path.Substring(1) } else { $Path }
    $full = [IO.Path]::GetFullPath([IO.Path]::Combine([Environment]::SystemDirectory + [IO.Path]::DirectorySeparatorChar, $expanded))
    if ($full -eq [IO.Path]::GetPathRoot($full)) { $full } else { $full.TrimEnd([IO.Path]::DirectorySeparatorChar) }
}

function Get-InstallFolder {
    param([hashtable]$Service)

    $Service.Folder | Where-Object { $_ }
    foreach ($programs in $env:ProgramW6432, $env:ProgramFiles, ${env:ProgramFiles(x86)} | Where-Object { $_ }) {
        "$programs/Puppet Labs/Puppet", "$programs/Puppet Labs/Puppet Enterprise"
    }
}

# Puppet's Ruby library shows what is installed. Configuration folders outlive their package.
function Find-Installation {
    param([hashtable]$Service)

    foreach ($folder in Get-InstallFolder $Service) {
        # Puppet 6 moved both the library and Ruby.
        foreach ($library in "$folder/puppet/lib/ruby/vendor_ruby", "$folder/puppet/lib") {
            try {
                $source = [Text.Encoding]::ASCII.GetString([NodeFile]::Read((Get-FullPath "$library/puppet/version.rb"), [NodeFile]::ConfigLimit))
            }
            catch [FileProblem], [ArgumentException], [NotSupportedException] {
                continue
            }
            return @{
                Version = if ($source -cmatch 'PUPPETVERSION = [''"]([0-9.]+)') { $Matches[1] } else { $null }
                Tools = (Get-FullPath "$folder/puppet/bin"), (Get-FullPath "$folder/sys/ruby/bin")
                Libraries = $library, "$folder/facter/lib", "$folder/hiera/lib" | ForEach-Object { Get-FullPath $_ }
                Facter = Get-FullPath "$folder/facter/bin"
                Puppet = Get-FullPath "$folder/puppet"
            }
        }
    }
}

function Find-AgentProgram {
    param([string]$Name, [hashtable]$Installation)

    Find-Program $Name -Folder @($Installation.Tools)
}

# As the package's puppet.bat sets it. OpenSSL would otherwise look in a folder that any user may create, and would not
# find its FIPS provider.
function Get-AgentEnvironment {
    param([hashtable]$Installation)

    if (-not $Installation) {
        return @{}
    }
    @{
        OPENSSL_CONF = Get-FullPath "$($Installation.Puppet)/ssl/openssl.cnf"
        OPENSSL_CONF_INCLUDE = Get-FullPath "$($Installation.Puppet)/ssl"
        OPENSSL_MODULES = Get-FullPath "$($Installation.Puppet)/lib/ossl-modules"
        OPENSSL_ENGINES = Get-FullPath "$($Installation.Puppet)/lib/engines-3"
        SSL_CERT_DIR = Get-FullPath "$($Installation.Puppet)/ssl/certs"
        RUBYLIB = $Installation.Libraries -join [IO.Path]::PathSeparator
        PATH = @($Installation.Tools) + $Installation.Facter + $env:PATH -join [IO.Path]::PathSeparator
    }
}

function Get-SystemConfdir {
    Get-FullPath "$env:ProgramData/PuppetLabs/puppet/etc"
}

function Get-DefaultVardir {
    param([string]$Confdir, [string]$Version)

    foreach ($folder in $UserFolders.Keys) {
        if ($Confdir.Replace('\', '/').EndsWith("/$folder", [StringComparison]::OrdinalIgnoreCase)) {
            return $Confdir.Substring(0, $Confdir.Length - $folder.Length) + $UserFolders[$folder]
        }
    }
    "$env:ProgramData/PuppetLabs/puppet/$(if ($Version -like '3.*') { 'var' } else { 'cache' })"
}

# The folders in which some Puppet run has left a key, such as a run from a prompt that was not elevated.
function Find-Ssldir {
    param([string]$Confdir)

    $profiles = @($env:USERPROFILE)
    if ($env:PUBLIC) {
        $users = [IO.Path]::GetDirectoryName($env:PUBLIC)
        $profiles += [NodeFile]::List($users) | Select-Object -First $MaxHomes | ForEach-Object { "$users/$_" }
    }
    $confdirs = @($Confdir; Get-SystemConfdir; foreach ($each in $profiles) { $UserFolders.Keys | ForEach-Object { "$each/$_" } })
    $confdirs | ForEach-Object { Get-FullPath "$_/ssl" } | Where-Object { [NodeFile]::List("$_/private_keys") } | Sort-Object -Unique
}

Export-ModuleMember -Function Get-FullPath, Find-Installation, Find-AgentProgram, Get-AgentEnvironment, Get-SystemConfdir, Get-DefaultVardir, Find-Ssldir
