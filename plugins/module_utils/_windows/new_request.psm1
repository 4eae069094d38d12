# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# Have the agent's Ruby make a key and a request for exactly the identity that was vouched for.

#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.plain
#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.problems
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.csr_attributes
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.layouts
#AnsibleRequires -PowerShell ansible_collections.nodecert.enrolment.plugins.module_utils._windows.programs

$RequestBegins = '-----BEGIN CERTIFICATE REQUEST-----'
$FromSettings = 'key_type', 'keylength', 'named_curve', 'csr_attributes', 'passfile'

# Script is that of _puppet/request_script.py. Returns the Key and the Request.
# A Public request gets no custom attribute, whatever csr_attributes.yaml holds by now.
function New-KeyAndRequest {
    param([hashtable]$Evidence, [Collections.IDictionary]$Identity, [bool]$BareFacts, [string]$Script, [bool]$Public)

    $ruby = $Evidence.ruby
    if (-not $ruby) {
        throw [RepairError]::new("The agent's Ruby was not found, so no key can be made. Is Puppet installed?")
    }
    $order = @{ name = $Evidence.settings.certname; short_names = Get-OidByShortName; bare_facts = $BareFacts }
    $order += @{ extensions = $Identity.extensions; alt_names = $Identity.alt_names }
    foreach ($name in $FromSettings) {
        $order[$name] = $Evidence.settings[$name]
    }
    if ($Public) {
        $order.csr_attributes = $null
    }
    $json = [Text.Encoding]::UTF8.GetBytes((ConvertTo-Json -InputObject ([Plain]::Unwrap($order)) -Compress))
    # No quoting takes a script of many lines through a Windows command line unharmed.
    $environment = (Get-AgentEnvironment) + @{ NODECERT_SCRIPT = $Script }
    $output = Invoke-Program $ruby "-e `"eval(ENV['NODECERT_SCRIPT'])`"" -InputBytes $json -Environment $environment -Timeout 300
    $text = $output.Text.Replace("`r", '')
    $split = $text.IndexOf($RequestBegins, [StringComparison]::Ordinal)
    if (-not $output.Succeeded -or $split -lt 0) {
        throw [RepairError]::new("$ruby could not make a key and request: $($output.Errors -replace '(?s)(?<=.{300}).+')")
    }
    @{ Key = [Text.Encoding]::ASCII.GetBytes($text.Substring(0, $split)); Request = [Text.Encoding]::ASCII.GetBytes($text.Substring($split)) }
}

Export-ModuleMember -Function New-KeyAndRequest
