# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The lab's PowerShell is version 7. These checks reject what Windows PowerShell 5.1 on .NET 4.5.2 lacks."""

from __future__ import annotations

from pathlib import Path

import pytest
from lab.playbooks import ROOT
from lab.windows.session import UTILITIES, Session

FRAMEWORK = "/usr/lib/mono/4.5.2-api"
NEWER_POWERSHELL = [
    "$a = $b ? 1 : 2",
    "$a = $b ?? 1",
    "$a ??= 1",
    "${a}?.Length",
    "Write-Verbose a && Write-Verbose b",
    "Write-Verbose a &",
    '"`u{e9}"',
    "'café'",
    "0b101",
    "$IsWindows",
    "$a.Split('--')",
    "Test-Json a",
    "Get-Security a",
    "ConvertFrom-Json a -AsHashtable",
    "1 | ForEach-Object -Parallel { 1 }",
    "[Text.Json.JsonDocument]",
    "[Security.Cryptography.X509Certificates.CertificateRequest]",
    "[Convert]::ToHexString($a)",
    "[Text.Encoding]::Latin1",
    "[IO.File]::Move($a, $b, $true)",
    "[Diagnostics.ProcessStartInfo]::new($a, $b, $c)",
    "$a.ImportFromPem($b)",
    "[DateTimeOffset]::UtcNow.ToUnixTimeSeconds()",
    "$process.Kill($true)",
]
NEWER_CSHARP = [
    'class A { string B(int c) { return $"{c}"; } }',
    "class B { int C => 1; }",
    "class C { int? D(string e) { return e?.Length; } }",
    "class D { long E() { return System.DateTimeOffset.UtcNow.ToUnixTimeSeconds(); } }",
    "class E { void F(System.Security.Cryptography.RSA g) { g.ImportFromPem(null); } }",
    "class F { void G() { int unused; } }",
]


@pytest.fixture(scope="module")
def complaints(tmp_path_factory):
    with Session(tmp_path_factory.mktemp("dialect")) as session:
        yield lambda language, files: session.script(
            Path(__file__).parent / "dialect" / f"{language}.ps1",
            {},
            files=files,
            framework=FRAMEWORK,
            utilities=UTILITIES,
        )


def test_powershell_is_that_of_5_1(complaints):
    modules = sorted(ROOT.glob("plugins/modules/*.ps1"))
    assert len(modules) == 3
    assert complaints("powershell", [*modules, *UTILITIES.glob("*.psm1")]) == []


def test_csharp_is_version_5_on_the_framework(complaints):
    assert complaints("csharp", sorted(UTILITIES.glob("*.cs"))) == []


@pytest.mark.parametrize(("language", "lines"), [("powershell", NEWER_POWERSHELL), ("csharp", NEWER_CSHARP)])
def test_check_rejects_what_is_newer(complaints, tmp_path, language, lines):
    files = {tmp_path / f"{number}.txt": line for number, line in enumerate(lines)}
    for path, line in files.items():
        path.write_text(line)
    rejected = {Path(each.partition("(")[0]) for each in complaints(language, list(files))}
    assert [line for path, line in files.items() if path not in rejected] == []
