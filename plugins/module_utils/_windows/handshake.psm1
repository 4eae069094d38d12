# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# Try an agent's TLS connection with its certificate, and again without when that fails.

#AnsibleRequires -CSharpUtil ansible_collections.nodecert.enrolment.plugins.module_utils._windows.https

function Invoke-FirstRequest {
    param($Session, [scriptblock]$FirstRequest)

    $answer, $evidence = $null, @{ stage = 'complete'; reason = $null; detail = $null }
    try {
        $answer = & $FirstRequest $Session
    }
    catch [ConnectionProblem] {
        $evidence = @{ stage = $_.Exception.Stage; reason = $_.Exception.Reason; detail = $_.Exception.Message }
    }
    $proxy = if ($Session.Proxy) { "$($Session.Proxy.Host):$($Session.Proxy.Port)" } else { $null }
    $evidence += @{ host = $Session.Host; port = $Session.Port; proxy = $proxy; protocol = $Session.Protocol; certificates = $Session.Chain }
    @{ Evidence = $evidence; Answer = $answer }
}

# Returns the handshake's Evidence, and the Answer that FirstRequest gave.
# Lacking is what the evidence says of the client's certificate if the session has none.
# TLS 1.3 refuses a client only after the handshake, which is why a request is part of it.
function Test-Handshake {
    param($Session, [scriptblock]$FirstRequest, [string]$Lacking)

    $client = if ($Session.Credential) { 'accepted' } else { $Lacking }
    $outcome = Invoke-FirstRequest $Session $FirstRequest
    if ($client -eq 'accepted' -and $outcome.Evidence.reason) {
        $client = 'not_sent'
        if ($outcome.Evidence.reason -in 'alert', 'closed', 'reset') {
            $Session.Credential = $null
            $anonymous = Invoke-FirstRequest $Session $FirstRequest
            if (-not $anonymous.Evidence.reason) {
                $outcome, $client = $anonymous, 'refused'
            }
        }
    }
    $outcome.Evidence.client_certificate = $client
    $outcome
}

Export-ModuleMember -Function Test-Handshake
