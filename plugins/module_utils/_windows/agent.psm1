# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# Find the agent's Ruby and its configuration, and run the collection's script with them.

#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.files
#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.plain
#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.problems
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.layouts
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.programs
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.service

# Evidence may leave the node. Launch may not, since the command line can hold a password.
function Find-Agent {
    param([string]$ConfigPath, [Collections.IDictionary]$Overrides)

    $service = Get-AgentService
    $installation = Find-Installation $service
    $commandLine = Get-ServiceSetting $service
    # The service's flags are no part of an agent that has another puppet.conf.
    if ($ConfigPath -and -not (Test-SamePath $ConfigPath (Get-ConfigPath $commandLine))) {
        $commandLine = @{}
    }
    foreach ($name in $Overrides.Keys | Where-Object { $null -ne $Overrides[$_] }) {
        $value = $Overrides[$name]
        $commandLine[$name] = if ($value -is [bool]) { "$value".ToLowerInvariant() } else { $value -join ',' }
    }
    $named = if ($ConfigPath) { $ConfigPath } else { $commandLine['config'] }
    $path = if ($named) { $named } else { Get-ConfigPath $commandLine }
    $evidence = @{
        state = 'ok'; path = $path; searched = @($path); problem = $null; line = $null; version = $installation.Version
        ruby = Find-AgentProgram ruby.exe $installation; is_running = $service.State -eq 'Running'
        ca_routes = @(); server_routes = @(); stray_ssldirs = @()
    }
    $agent = @{ Evidence = $evidence; Service = $service; Installation = $installation }
    try {
        $path = Get-FullPath $path
        $evidence.path, $evidence.searched = $path, @($path)
        $null = [NodeFile]::Read($path, [NodeFile]::ConfigLimit)
    }
    catch [ArgumentException], [NotSupportedException], [IO.PathTooLongException] {
        $evidence.state, $evidence.problem = 'invalid', "$path is no valid path on Windows"
        return $agent
    }
    catch [FileProblem] {
        # An installed agent runs on its defaults without the file.
        if ($_.Exception.State -ne 'missing' -or $named -or -not $installation) {
            $evidence.state = switch ($_.Exception.State) { missing { 'not_found' } unreadable { 'unreadable' } default { 'invalid' } }
            $evidence.problem = $_.Exception.Message
        }
    }
    $folder = [IO.Path]::GetDirectoryName($path)
    $commandLine['config'] = $path
    $defaults = @{ confdir = $folder; ssldir = '$confdir/ssl'; vardir = Get-DefaultVardir $folder $installation.Version }
    $agent + @{ Launch = @{ command_line = $commandLine; defaults = $defaults } }
}

function Get-ConfigPath {
    param([hashtable]$CommandLine)

    $confdir = if ($CommandLine['confdir']) { $CommandLine['confdir'] } else { Get-SystemConfdir }
    if ($CommandLine['config']) { $CommandLine['config'] } else { "$confdir/puppet.conf" }
}

function Test-SamePath {
    param([string]$First, [string]$Second)

    try {
        (Get-FullPath $First) -eq (Get-FullPath $Second)
    }
    catch [ArgumentException], [NotSupportedException], [IO.PathTooLongException] {
        $false
    }
}

# The script goes in on standard input with the order, which may hold a password. Throws RepairError.
function Invoke-AgentScript {
    param([hashtable]$Agent, [string]$Script, [hashtable]$Order, [int]$Seconds)

    $ruby = $Agent.Evidence.ruby
    if (-not $ruby) {
        throw [RepairError]::new("The agent's Ruby was not found. Is Puppet installed?")
    }
    $json = ConvertTo-Json -InputObject ([Plain]::Unwrap($Order + @{ launch = $Agent.Launch })) -Depth 10 -Compress
    $program = "$Script`nNodeCert.main(NodeCert::SHARED, '$([Convert]::ToBase64String([Text.Encoding]::UTF8.GetBytes($json)))')`n"
    $environment = Get-AgentEnvironment $Agent.Installation
    $output = Invoke-Program $ruby '-' -InputBytes ([Text.Encoding]::UTF8.GetBytes($program)) -Environment $environment -Timeout $Seconds
    $last = "$($output.Text)".TrimEnd().Split("`n")[-1]
    if (-not $output.Succeeded -or -not $last.StartsWith('{')) {
        throw [RepairError]::new("$ruby ended without an answer, or gave none within $Seconds s.")
    }
    $answer = [Plain]::AsHashtables((ConvertFrom-Json -InputObject $last))
    if ($answer['error']) {
        throw [RepairError]::new($answer['error'])
    }
    $answer
}

Export-ModuleMember -Function Find-Agent, Invoke-AgentScript
