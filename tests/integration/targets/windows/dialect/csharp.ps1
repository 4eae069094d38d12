# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# Compiles C# as Windows PowerShell 5.1 does on its oldest .NET Framework, and prints the complaints.

using namespace Microsoft.CodeAnalysis
using namespace Microsoft.CodeAnalysis.CSharp

$sources = @($complex_args.files | ForEach-Object { [IO.File]::ReadAllText($_) })
$references = 'mscorlib.dll', 'System.dll', 'System.Core.dll' |
    ForEach-Object { [MetadataReference]::CreateFromFile("$($complex_args.framework)/$_") }
# Mono has no reference assembly for PowerShell itself.
$powershell = 'namespace System.Management.Automation {
    public class PSObject { public object BaseObject; public System.Collections.Generic.IEnumerable<PSPropertyInfo> Properties; }
    public class PSPropertyInfo { public string Name; public object Value; }
    public class PSCustomObject { }
}'

$language = [CSharpParseOptions]::Default.WithLanguageVersion('CSharp5')
$trees = @(
    [CSharpSyntaxTree]::ParseText($powershell, $language)
    for ($at = 0; $at -lt $sources.Count; $at++) { [CSharpSyntaxTree]::ParseText($sources[$at], $language, $complex_args.files[$at]) }
)
$options = [CSharpCompilationOptions]::new('DynamicallyLinkedLibrary').WithWarningLevel(4)
$compilation = [CSharpCompilation]::Create('utilities', [SyntaxTree[]]$trees, [MetadataReference[]]$references, $options)
# Ansible treats a warning as an error.
$complaints = $compilation.GetDiagnostics() | Where-Object Severity -In Warning, Error | ForEach-Object ToString
[Console]::WriteLine((ConvertTo-Json -InputObject @($complaints) -Compress))
