# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# Feeds each input to one reader, and prints what it returns or why it refuses.

$serials = [string[]]$complex_args.serials
$readers = @{
    key = { $key = [PrivateKey]::Read($args[0]); if ($key) { [Convert]::ToBase64String($key.PublicHalf) } }
    certificate = { [X509]::CertificateSummary([X509]::Certificates($args[0])[0]) }
    request = { [X509]::RequestSummary($args[0]) }
    crl = { [X509]::CrlSummaries($args[0], $serials)[0] }
    pem = { [Text.Encoding]::ASCII.GetString([Pem]::Only($args[0], [Pem]::Certificate)) }
    yaml = { , [PlainYaml]::Load($args[0]) }
    attributes = { [IO.File]::WriteAllBytes($complex_args.path, $args[0]); Read-ExtensionRequest $complex_args.path }
    config = {
        [IO.File]::WriteAllBytes($complex_args.path, $args[0])
        (Read-AgentConfig @{ puppet_config = $complex_args.path; puppet_settings = @{} }).Evidence
    }
}
$answers = foreach ($encoded in $complex_args.inputs) {
    try {
        @{ read = & $readers[$complex_args.reader] ([Convert]::FromBase64String($encoded)) }
    }
    catch [DerError], [NotPlainYaml] {
        @{ refused = $_.Exception.Message }
    }
}
[Console]::WriteLine((ConvertTo-Json -InputObject ([Plain]::Unwrap($answers)) -Depth 99 -Compress))
