# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# PowerShell loads this when it first meets one of Windows' own cmdlets. From then on Set-Date is this one too.

function Invoke-System {
    $answer = windows-system @args 2>&1
    if ($LASTEXITCODE) { throw "$answer" }
    $answer
}

function Get-Acl {
    [CmdletBinding()] param([string]$LiteralPath)

    [pscustomobject]@{ Sddl = Invoke-System Get-Acl $LiteralPath } |
        Add-Member -PassThru ScriptMethod SetSecurityDescriptorSddlForm { $this.Sddl = $args[0] } |
        Add-Member -PassThru ScriptMethod SetAccessRuleProtection { $this.Sddl = $this.Sddl -creplace 'D:P?', 'D:P' }
}

function Set-Acl {
    [CmdletBinding()] param([string]$LiteralPath, $AclObject)

    Invoke-System Set-Acl $LiteralPath $AclObject.Sddl
}

function Get-CimInstance {
    [CmdletBinding()] param([string]$ClassName, [string]$Filter, [string[]]$Property)

    Invoke-System Get-CimInstance $ClassName | ConvertFrom-Json
}

function Set-Date {
    [CmdletBinding()] param([timespan]$Adjust)

    Invoke-System Set-Date "$($Adjust.TotalSeconds)"
}

function Start-Service { [CmdletBinding()] param([string]$Name) Invoke-System Start-Service $Name }

function Stop-Service { [CmdletBinding()] param([string]$Name) Invoke-System Stop-Service $Name }

function Set-Service { [CmdletBinding()] param([string]$Name, [string]$StartupType) Invoke-System Set-Service $Name $StartupType }

function Get-ItemProperty { [CmdletBinding()] param([string]$LiteralPath) Invoke-System Get-ItemProperty $LiteralPath | ConvertFrom-Json }

function Set-ItemProperty {
    [CmdletBinding()] param([string]$LiteralPath, [string]$Name, $Value)

    Invoke-System Set-ItemProperty $LiteralPath $Name (ConvertTo-Json $Value)
}

function Resume-Service { [CmdletBinding()] param([string]$Name) Invoke-System Resume-Service $Name }

function New-EventLog {
    [CmdletBinding()] param([string]$LogName, [string]$Source)

    if (Invoke-System New-EventLog $LogName $Source) { Write-Error "The `"$Source`" source is already registered." }
}

function Write-EventLog {
    [CmdletBinding()] param([string]$LogName, [string]$Source, [int]$EventId, [int16]$Category, [string]$Message)

    Invoke-System Write-EventLog $LogName $Source $Message
}

Export-ModuleMember -Function Get-Acl, Set-Acl, Get-CimInstance, Set-Date, Start-Service, Stop-Service, Set-Service,
Resume-Service, Get-ItemProperty, Set-ItemProperty, New-EventLog, Write-EventLog
