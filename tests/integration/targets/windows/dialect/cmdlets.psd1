# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# The cmdlets and parameters that the collection may use. Add one only if the reference for PowerShell 5.1 has it.
@{
    'ConvertFrom-Json' = @('InputObject')
    'ConvertTo-Json' = @('InputObject', 'Compress', 'Depth')
    'Export-ModuleMember' = @('Function')
    'ForEach-Object' = @()
    'Get-Acl' = @('LiteralPath')
    'Get-CimInstance' = @('ClassName', 'Filter', 'Property')
    'Get-ItemProperty' = @('LiteralPath')
    'Get-Process' = @('Id')
    'Measure-Object' = @('Maximum')
    'New-EventLog' = @('LogName', 'Source')
    'Resume-Service' = @('Name')
    'Select-Object' = @('First')
    'Set-Acl' = @('LiteralPath', 'AclObject')
    'Set-Date' = @('Adjust')
    'Set-ItemProperty' = @('LiteralPath', 'Name', 'Value')
    'Set-Service' = @('Name', 'StartupType')
    'Sort-Object' = @('Unique')
    'Start-Service' = @('Name')
    'Start-Sleep' = @('Milliseconds')
    'Stop-Service' = @('Name')
    'Where-Object' = @()
    'Write-EventLog' = @('LogName', 'Source', 'EventId', 'Category', 'Message')
    'Write-Verbose' = @()
}
