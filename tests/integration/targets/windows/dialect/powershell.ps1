# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# Prints what a script uses that Windows PowerShell 5.1 lacks: syntax, commands, parameters, types and members.

using namespace Microsoft.CodeAnalysis
using namespace System.Management.Automation.Language

$NewerSyntax = 'QuestionMark', 'QuestionQuestion', 'QuestionQuestionEquals', 'QuestionDot', 'QuestionLBracket', 'AndAnd', 'OrOr', 'Clean'
$Cmdlets = Import-PowerShellDataFile "$PSScriptRoot/cmdlets.psd1"
$Ours = $complex_args.files | ForEach-Object { [Parser]::ParseFile($_, [ref]$null, [ref]$null) }

$references = 'mscorlib', 'System', 'System.Core', 'System.Numerics' | ForEach-Object { [MetadataReference]::CreateFromFile("$($complex_args.framework)/$_.dll") }
$Framework = [CSharp.CSharpCompilation]::Create('framework', $null, [MetadataReference[]]$references, $null)

function Find-Node($Tree, [type]$Kind) {
    $Tree.FindAll({ $true }, $true).Where({ $_ -is $Kind })
}

# The collection's C# is checked by compiling it.
function Test-FromFramework([type]$Type) {
    $Type.FullName -notmatch '^(ansible_collections|Ansible|System\.Management\.Automation)\.'
}

function Get-PlainType([type]$Type) {
    if ($Type.IsArray) { Get-PlainType $Type.GetElementType() } elseif ($Type.IsGenericType) { $Type.GetGenericTypeDefinition() } else { $Type }
}

# Each member as "name", and each method also as "name/number of arguments".
function Get-Signature([type]$Type) {
    if (-not (Test-FromFramework $Type)) {
        foreach ($member in $Type.GetMembers()) {
            $member.Name
            if ($member -is [Reflection.MethodBase]) {
                $parameters = $member.GetParameters()
                $parameters.Where({ -not $_.IsOptional }).Count..$parameters.Count | ForEach-Object { "$($member.Name)/$_" }
            }
        }
        return
    }
    # Roslyn's symbols show their members only through its interfaces.
    $symbol = $Framework.GetTypeByMetadataName($Type.FullName)
    while ($symbol) {
        foreach ($member in ([INamespaceOrTypeSymbol].GetMethod('GetMembers', [type[]]@()).Invoke($symbol, $null))) {
            $name = [ISymbol].GetProperty('Name').GetValue($member)
            $name
            if ($member -is [IMethodSymbol]) {
                $parameters = @([IMethodSymbol].GetProperty('Parameters').GetValue($member))
                "$name/$($parameters.Count)"
                if ($parameters -and [IParameterSymbol].GetProperty('IsParams').GetValue($parameters[-1])) {
                    ($parameters.Count - 1)..9 | ForEach-Object { "$name/$_" }
                }
            }
        }
        $symbol = [ITypeSymbol].GetProperty('BaseType').GetValue($symbol)
    }
}

# A variable's type is not known, so its method must be one of a type that some script names, or that their calls return.
$Returned = 'string', 'IO.FileStream', 'IO.StreamReader', 'IO.StreamWriter', 'Enum', 'Collections.Specialized.OrderedDictionary',
    'Net.NetworkInformation.NetworkInterface', 'Security.AccessControl.FileSecurity', 'Text.RegularExpressions.Match' | ForEach-Object { [type]$_ }
$Named = $Ours | ForEach-Object { Find-Node $_ ([TypeExpressionAst]); Find-Node $_ ([TypeConstraintAst]) } | ForEach-Object { $_.TypeName.GetReflectionType() }
$Signatures, $Methods = @{}, [Collections.Generic.HashSet[string]]::new([StringComparer]::OrdinalIgnoreCase)
foreach ($type in $Returned + $Named | Where-Object { $_ } | ForEach-Object { Get-PlainType $_ } | Select-Object -Unique) {
    $Signatures[$type] = [string[]]@(Get-Signature $type)
    $Methods.UnionWith($Signatures[$type])
}

# The functions of a script and of the utilities that it requires, as Ansible would send them.
function Get-Function([string]$Path, [hashtable]$Seen = @{}) {
    if ($Seen[$Path]) { return }
    $Seen[$Path] = $true
    (Find-Node ([Parser]::ParseFile($Path, [ref]$null, [ref]$null)) ([FunctionDefinitionAst])).Name
    foreach ($line in Select-String -LiteralPath $Path -Pattern '^#AnsibleRequires -PowerShell .*\.(\w+)$') {
        Get-Function "$($complex_args.utilities)/$($line.Matches[0].Groups[1].Value).psm1" $Seen
    }
}

function Find-NewerSyntax([string]$Path) {
    $tokens, $errors = $null, $null
    $tree = [Parser]::ParseFile($Path, [ref]$tokens, [ref]$errors)
    $errors
    $tokens.Where({ $_.Kind -in $NewerSyntax })
    # 5.1 reads a file without a byte order mark in the ANSI code page.
    $tokens.Where({ $_.Text -cmatch '[^\x00-\x7f]' })
    $tokens.Where({ $_ -is [StringExpandableToken] -and $_.Text -cmatch '`(e|u\{)' })
    $tokens.Where({ $_.Kind -eq 'Number' -and $_.Text -notmatch '^-?(0x[0-9a-f]+|[0-9.]+(e[-+]?[0-9]+)?)[ld]?([kmgtp]b)?$' })
    (Find-Node $tree ([PipelineAst])).Where({ $_.Background })
    (Find-Node $tree ([VariableExpressionAst])).Where({ $_.VariablePath.UserPath -match '^(Is(Windows|Linux|MacOS|CoreCLR)|PSStyle)$' })
    # 5.1 splits at each character of the text, and later versions at the whole text.
    (Find-Node $tree ([InvokeMemberExpressionAst])).Where({ $_.Member.Value -eq 'Split' -and $_.Arguments[0].Value.Length -gt 1 })
}

function Find-NewerCommand($Tree) {
    $functions = @(Get-Function $Tree.Extent.File)
    foreach ($command in (Find-Node $Tree ([CommandAst])).Where({ $_.GetCommandName() -and $_.GetCommandName() -notin $functions })) {
        $known = $Cmdlets[$command.GetCommandName()]
        if ($null -eq $known) { $command.CommandElements[0]; continue }
        $command.CommandElements.Where({ $_ -is [CommandParameterAst] -and $_.ParameterName -notin $known + 'ErrorAction' + 'WarningAction' })
    }
}

function Find-NewerMember($Tree) {
    foreach ($node in @(Find-Node $Tree ([TypeExpressionAst]); Find-Node $Tree ([TypeConstraintAst])).Where({ $_.TypeName.Name -ne 'ordered' })) {
        $type = $node.TypeName.GetReflectionType()
        if (-not $type -or -not $Signatures[(Get-PlainType $type)]) { $node }
    }
    foreach ($node in Find-Node $Tree ([MemberExpressionAst])) {
        $wanted = $node.Member.Value -replace '^new$', '.ctor'
        if ($node -is [InvokeMemberExpressionAst]) { $wanted += "/$($node.Arguments.Count)" }
        $type = if ($node.Static -and $node.Expression -is [TypeExpressionAst]) { $node.Expression.TypeName.GetReflectionType() }
        if ($type -and -not $type.IsArray -and $wanted -notin $Signatures[(Get-PlainType $type)]) { $node }
        if (-not $node.Static -and $node -is [InvokeMemberExpressionAst] -and -not $Methods.Contains($wanted)) { $node }
    }
}

$complaints = foreach ($tree in $Ours) {
    foreach ($found in @(Find-NewerSyntax $tree.Extent.File; Find-NewerCommand $tree; Find-NewerMember $tree)) {
        "$($tree.Extent.File)($($found.Extent.StartLineNumber)): $($found.Extent.Text)"
    }
}
[Console]::WriteLine((ConvertTo-Json -InputObject @($complaints) -Compress))
