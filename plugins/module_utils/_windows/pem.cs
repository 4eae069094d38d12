// Copyright (c) 2026, nodecert.enrolment maintainers
// GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

// Find the PEM blocks in a file, as OpenSSL does: text around them and CRLF do no harm.

using System;
using System.Collections.Generic;
using System.Linq;
using System.Text;
using System.Text.RegularExpressions;
using ansible_collections.nodecert.enrolment.plugins.module_utils._windows.problems;

//TypeAccelerator -Name EncryptedPem -TypeName EncryptedPem
//TypeAccelerator -Name Pem -TypeName Pem

namespace ansible_collections.nodecert.enrolment.plugins.module_utils._windows.pem
{
    public class EncryptedPem : DerError
    {
        public EncryptedPem() : base("it is encrypted") { }
    }

    public static class Pem
    {
        public const string Certificate = "CERTIFICATE", Request = "CERTIFICATE REQUEST", PrivateKey = "PRIVATE KEY";
        // Each block becomes evidence. A system's whole trust store has about 150.
        private const int MaxBlocks = 500;
        private const string Alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

        /// <summary>The DER of every whole block whose label ends with the kind. There is at least one.</summary>
        public static List<byte[]> Blocks(byte[] data, string kind)
        {
            string text = Encoding.ASCII.GetString(data);
            var found = new List<byte[]>();
            for (Match begin = Regex.Match(text, "-----BEGIN ([A-Z0-9 ]{1,40})-----"), next; begin.Success; begin = next)
            {
                next = begin.NextMatch();
                string label = begin.Groups[1].Value;
                int start = begin.Index + begin.Length, limit = next.Success ? next.Index : text.Length;
                int end = text.IndexOf("-----END " + label + "-----", start, limit - start, StringComparison.Ordinal);
                if (end >= 0 && label.EndsWith(kind, StringComparison.Ordinal))
                    found.Add(Decode(label, text.Substring(start, end - start)));
                if (found.Count > MaxBlocks)
                    throw new DerError("it holds more than the limit of " + MaxBlocks + " " + kind + " blocks");
            }
            if (found.Count == 0)
                throw new DerError(text.Trim().Length == 0 ? "it is empty" : "it holds no complete " + kind + " block");
            return found;
        }

        private static byte[] Decode(string label, string body)
        {
            if (label.StartsWith("ENCRYPTED", StringComparison.Ordinal) || body.Contains("Proc-Type:"))
                throw new EncryptedPem();
            // Convert refuses the stray characters that other readers pass over.
            var letters = new StringBuilder();
            int padding = 0;
            foreach (char letter in body)
            {
                if (Alphabet.IndexOf(letter) >= 0)
                {
                    letters.Append(letter);
                    padding = 0;
                }
                else if (letter == '=' && letters.Length % 4 >= 2 && letters.Length % 4 + ++padding == 4)
                {
                    letters.Append('=', padding);
                    break;
                }
            }
            if (letters.Length % 4 != 0)
                throw new DerError("its base64 is damaged");
            return Convert.FromBase64String(letters.ToString());
        }
    }
}
