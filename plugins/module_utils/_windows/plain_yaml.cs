// Copyright (c) 2026, nodecert.enrolment maintainers
// GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

// Read the plain YAML that people write. Anchors, tags, merges and further documents are refused rather than guessed at.

using System;
using System.Collections.Generic;
using System.Linq;
using System.Text;
using System.Text.RegularExpressions;

//TypeAccelerator -Name AmbiguousYaml -TypeName AmbiguousYaml
//TypeAccelerator -Name NotPlainYaml -TypeName NotPlainYaml
//TypeAccelerator -Name PlainYaml -TypeName PlainYaml

namespace ansible_collections.nodecert.enrolment.plugins.module_utils._windows.plain_yaml
{
    /// <summary>Names a line and never its content, which may be a secret.</summary>
    public class NotPlainYaml : Exception
    {
        public NotPlainYaml(int line) : base("line " + line + " is not plain YAML") { }
    }

    /// <summary>Stands for unquoted text such as 0123, 1.10 or 2024-01-31, which each YAML library turns into something else.</summary>
    public class AmbiguousYaml { }

    public class PlainYaml
    {
        private const int MaxDepth = 40;
        private const string QuotedText = @"""[^""\\]*(?:\\.[^""\\]*)*""|'[^']*(?:''[^']*)*'";
        private const string PlainStart = @"(?:[^\s\-?:,\[\]{}#&*!|>'""%@`]|[-?:](?=\S))";
        private const string JsonText = @"""(?>(?:[^""\\\x00-\x1f]+|\\[""\\/bfnrt]|\\u[0-9a-fA-F]{4})*)""";
        private const string JsonWord = @"true|false|null|-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?";
        private const string Exact = @"\A(?:0|-?[1-9][0-9]{0,99}|-?(?!0\.0000)(?=.{3,16}\z)(?:0|[1-9][0-9]*)\.(?:0|[0-9]*[1-9]))\z";
        private const string Inexact = @"\A(?:[-+]?(?:0[xbo][0-9a-f_,]+|[0-9][0-9_,:]*(?:\.[0-9_]*)?(?:e[-+][0-9]+)?|\.[0-9][-+0-9_e]*|\.inf|\.nan)"
            + @"|-?\d{4}-\d\d?-\d\d?(?:[t\s].*)?|:.+|<<|=|null|true|yes|on|false|no|off)\z";
        private const string EscapeNames = "0abtnvfre \"/\\", Escapes = "\0\a\b\t\n\v\f\r\u001b \"/\\";
        private static readonly Encoding StrictUtf8 = new UTF8Encoding(false, true);

        private readonly Dictionary<string, Regex> patterns = new Dictionary<string, Regex>();
        private string text;
        private bool endsInNewline;
        private int position;

        /// <summary>Gives dictionaries, lists, text, booleans and null. A number comes back as its text.</summary>
        public static object Load(byte[] data)
        {
            string text;
            try
            {
                text = Regex.Replace(StrictUtf8.GetString(data), @"\r\n?", "\n");
            }
            catch (DecoderFallbackException error)
            {
                throw new NotPlainYaml(data.Take(error.Index).Count(each => each == '\n') + 1);
            }
            text = Regex.Replace(text, @"\A\uFEFF", "");
            // JSON is YAML's flow form, but for its tabs and what its texts may hold.
            if (IsJson(text))
                return new PlainYaml { text = text.Replace('\t', ' ') + "\n" }.Flow(0);
            bool ended = text.LastOrDefault() == '\n';
            return new PlainYaml { text = ended ? text : text + "\n", endsInNewline = ended }.Document();
        }

        // Texts become ", and other values 0. Then the innermost lists and objects become 0 too, until one is left.
        private static bool IsJson(string text)
        {
            string shape = Regex.Replace(text, "(" + JsonText + ")|(" + JsonWord + @")|([\[\]{}:,])|([ \t\n]+)|(?s:.+)", token =>
                token.Groups[1].Success ? "\"" : token.Groups[2].Success ? "0" : token.Groups[3].Success ? token.Value : token.Groups[4].Success ? "" : "?");
            for (int depth = 0; depth <= MaxDepth && shape.Length > 1; depth++)
                shape = Regex.Replace(shape, @"\[(?:[""0](?:,[""0])*)?\]|\{(?:"":[""0](?:,"":[""0])*)?\}", "0");
            return shape == "0" && Regex.IsMatch(text, @"\A\s*[\[{]");
        }

        private static object Typed(string word)
        {
            if (Regex.IsMatch(word, @"\A(?:~|[Nn]ull|NULL)\z"))
                return null;
            if (Regex.IsMatch(word, @"\A(?:[Tt]rue|TRUE|[Yy]es|YES|[Oo]n|ON)\z"))
                return true;
            if (Regex.IsMatch(word, @"\A(?:[Ff]alse|FALSE|[Nn]o|NO|[Oo]ff|OFF)\z"))
                return false;
            bool ambiguous = !Regex.IsMatch(word, Exact) && Regex.IsMatch(word.ToLowerInvariant(), Inexact);
            return ambiguous ? (object)new AmbiguousYaml() : word;
        }

        // One break is a space, and each further break a newline.
        private static string Fold(IEnumerable<string> lines)
        {
            return Regex.Replace(string.Join("\n", lines), @"\n+", breaks => breaks.Length == 1 ? " " : breaks.Value.Substring(1));
        }

        private static string Unescape(Match escape)
        {
            string code = escape.Groups[1].Value;
            if (code.Length == 1)
                return Escapes.Substring(EscapeNames.IndexOf(code[0]), 1);
            int number = Convert.ToInt32(code.Substring(1), 16);
            return code[0] == 'U' ? char.ConvertFromUtf32(number) : ((char)number).ToString();
        }

        private object Document()
        {
            Match odd = Regex.Match(text, @"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]");
            position = odd.Index;
            Require(!odd.Success);
            if (NextColumn() == 0)
                Take(@"---(?= *\n| +[#\[{])");
            Match marker = new Regex(@"(?m)^(?:---|\.\.\.)\s").Match(text, position);
            if (marker.Success)
            {
                int start = position;
                position = marker.Index;
                Require(position > start && Takes(@"\.\.\.\s*\z"));
                text = text.Substring(0, marker.Index);
                position = start;
                endsInNewline = true;
            }
            object value = Node(-1, 0);
            Require(NextColumn() < 0);
            return value;
        }

        private void Require(bool condition)
        {
            if (!condition)
                throw new NotPlainYaml(text.Take(Math.Min(position, text.Length - 1)).Count(each => each == '\n') + 1);
        }

        private Match Ahead(string pattern)
        {
            if (!patterns.ContainsKey(pattern))
                patterns[pattern] = new Regex(@"\G(?:" + pattern + ")");
            return patterns[pattern].Match(text, position);
        }

        private bool Sees(string pattern) { return Ahead(pattern).Success; }

        private bool Takes(string pattern) { return Take(pattern).Length > 0; }

        private string Take(string pattern)
        {
            string taken = Ahead(pattern).Value;
            position += taken.Length;
            return taken;
        }

        // Moves to the next token and gives its column, or -1 at the end.
        private int NextColumn()
        {
            SkipBlanks();
            return position == text.Length ? -1 : position == 0 ? 0 : position - text.LastIndexOf('\n', position - 1) - 1;
        }

        private void SkipBlanks() { Take(@"(?>(?:[ \n]+|(?<!\S)#.*)*)"); }

        private object Node(int parent, int depth)
        {
            int column = NextColumn(), start = position;
            if (column <= parent)
                return null;
            Require(depth <= MaxDepth);
            if (Sees(@"-[ \n]"))
                return Sequence(column, depth);
            bool isMapping = Key() != null;
            position = start;
            return isMapping ? Mapping(column, depth) : Inline(parent, depth);
        }

        private object Sequence(int column, int depth)
        {
            var items = new List<object>();
            while (NextColumn() == column && Takes(@"-(?=[ \n])"))
                items.Add(Node(column, depth + 1));
            return items;
        }

        private string Key()
        {
            int start = position;
            if (Sees("[\"']"))
            {
                string quoted = Quoted();
                return EndsKey(start, @" *:(?=[ \t\n])") ? quoted : null;
            }
            string name = Regex.Replace(Take(PlainStart + @".{0,1000}?:(?=[ \t\n])"), @"[ \t]*:\z", "");
            return name == "" || name == "<<" || Regex.IsMatch(name, @"[ \t]#") ? null : name;
        }

        // A key is short, and on one line.
        private bool EndsKey(int start, string colon)
        {
            return Takes(colon) && position - start < 1000 && text.IndexOf('\n', start, position - start) < 0;
        }

        private object Mapping(int column, int depth)
        {
            var entries = new Dictionary<string, object>();
            while (NextColumn() == column)
            {
                string name = Key();
                Require(name != null);
                Take(@"[ \t]+");
                if (!Sees(@"[#\n]"))
                    entries[name] = Inline(column, depth);
                else
                    entries[name] = NextColumn() == column && Sees(@"-[ \n]") ? Sequence(column, depth + 1) : Node(column, depth + 1);
            }
            return entries;
        }

        private object Inline(int parent, int depth)
        {
            if (Sees("[|>]"))
                return BlockText(parent);
            object value = Sees(@"[""'\[{]") ? Flow(depth) : Unquoted(parent);
            Require(Takes(@"(?:[ \t]+#.*|[ \t]*)\n"));
            return value;
        }

        private object Unquoted(int parent)
        {
            Require(Sees(PlainStart));
            var lines = new List<string>();
            while (true)
            {
                lines.Add(Take(@".*?(?=[ \t]#|\n)").TrimEnd(' ', '\t'));
                Require(!Regex.IsMatch(lines.Last(), @":(?:[ \t]|\z)"));
                string[] gap = Take(@"\n[ \n]*").Split('\n');
                if (gap.Length == 1 || gap.Last().Length <= parent || !Sees(@"[^#\t]"))
                {
                    position -= string.Join("\n", gap).Length;
                    return Typed(Fold(lines));
                }
                lines.AddRange(Enumerable.Repeat("", gap.Length - 2));
            }
        }

        private string BlockText(int parent)
        {
            string header = Take(@"[|>]-?(?: +#.*| *)\n");
            int indent = Ahead(@"\n*( *)[^ \t\n]").Groups[1].Length;
            Require(header != "" && indent > Math.Max(parent, 0));
            var lines = new List<string>();
            while (Sees(" {" + indent + @"}| *\n"))
                lines.Add(new string(Take(@".*\n").TrimEnd('\n').Skip(indent).ToArray()));
            bool cutShort = position == text.Length && !endsInNewline && lines.Last() != "";
            string block = string.Join("\n", lines).TrimEnd('\n');
            if (header[0] == '>')
            {
                Require(lines[0] != "" && !Regex.IsMatch(block, @"(?m)^[ \t]"));
                block = Fold(new[] { block });
            }
            return header[1] == '-' || cutShort ? block : block + "\n";
        }

        private string Quoted()
        {
            string token = Take("(?s)" + QuotedText);
            Require(token != "" && !(token[0] == '"' && Regex.IsMatch(token, @"\\[ \t]*\n")));
            // The quotes stay on until the lines are joined, so that the blanks beside them survive.
            string value = Fold(token.Split('\n').Select(line => line.Trim(' ', '\t')));
            value = value.Substring(1, value.Length - 2);
            if (token[0] == '\'')
                return value.Replace("''", "'");
            try
            {
                value = Regex.Replace(value, @"\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U00[0-9a-fA-F]{6}|.)", Unescape);
                StrictUtf8.GetByteCount(value);
            }
            catch (ArgumentException)
            {
                Require(false);
            }
            return value;
        }

        private string FlowWord()
        {
            string word = Take(PlainStart + @"[^\n,\[\]{}?]*?(?=:[ \n]|[ \t]#|[\n,\]}])").TrimEnd(' ', '\t');
            Require(!Regex.IsMatch(word, @"\A(?:<<)?\z|\A[?:]|:\z|[,\[\]{}\t]"));
            return word;
        }

        private object Flow(int depth)
        {
            SkipBlanks();
            if (Sees("[\"']"))
                return Quoted();
            string opening = Take(@"[\[{]"), closing = opening == "[" ? @"\]" : @"\}";
            if (opening == "")
                return Typed(FlowWord());
            Require(depth <= MaxDepth);
            var items = new List<object>();
            var entries = new Dictionary<string, object>();
            for (SkipBlanks(); !Takes(closing); SkipBlanks())
            {
                int start = position;
                if (opening == "[")
                    items.Add(Flow(depth + 1));
                else
                {
                    string name = Sees("[\"']") ? Quoted() : FlowWord();
                    Require(EndsKey(start, " *:"));
                    entries[name] = Flow(depth + 1);
                }
                SkipBlanks();
                Require(Takes(",") || Sees(closing));
            }
            return opening == "[" ? (object)items : entries;
        }
    }
}
