# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# The agent's Windows service. It starts a new agent for each run, so it needs no restart to see new files.

#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.problems

# Null if there is none, or if this login may not ask. Arguments is what the service passes to each run.
function Get-AgentService {
    try {
        $service = @(Get-CimInstance -ClassName Win32_Service -Filter "Name = 'puppet' OR Name = 'pe-puppet'" -ErrorAction Stop)[0]
    }
    catch {
        return
    }
    if ($service) {
        $command = [regex]::Match("$($service.PathName)", '(?i)([^"]+)[\\/]service[\\/]daemon\.(?:rb|bat)"?(.*)')
        @{
            Name = $service.Name
            State = $service.State
            Folder = $command.Groups[1].Value.Trim()
            Arguments = $command.Groups[2].Value
        }
    }
}

# The options that have a value, as --name value or --name=value.
function Get-ServiceSetting {
    param([hashtable]$Service)

    $settings = @{}
    foreach ($option in [regex]::Matches("$($Service.Arguments)", '(?<!\S)--(\w+)(?:=|\s+(?!-))("[^"]*"|[^\s"]+)')) {
        $settings[$option.Groups[1].Value] = $option.Groups[2].Value.Trim('"')
    }
    $settings
}

# A quarantine of release 0.1.0 has the marker if its repair was cut off while it had the service paused.
# A service that somebody else has paused or stopped stays so.
function Resume-AgentService {
    param([string]$Marker)

    if ([IO.File]::Exists($Marker)) {
        $service = Get-AgentService
        if (-not $service) {
            return  # It may be paused still, so the marker stays.
        }
        if ($service.State -like 'Pause*') {
            try {
                Resume-Service -Name $service.Name -WarningAction SilentlyContinue
            }
            catch {
                throw [RepairError]::new("The service $($service.Name) is still paused: $($_.Exception.Message)")
            }
        }
        [IO.File]::Delete($Marker)
    }
}

Export-ModuleMember -Function Get-AgentService, Get-ServiceSetting, Resume-AgentService
