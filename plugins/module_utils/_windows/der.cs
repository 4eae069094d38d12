// Copyright (c) 2026, nodecert.enrolment maintainers
// GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

// Just enough DER to read certificates, requests, CRLs and keys. The .NET Framework reads only the first of these.

using System;
using System.Collections.Generic;
using System.Linq;
using System.Numerics;
using System.Text;
using System.Text.RegularExpressions;
using ansible_collections.nodecert.enrolment.plugins.module_utils._windows.plain;
using ansible_collections.nodecert.enrolment.plugins.module_utils._windows.problems;

//AssemblyReference -Name System.Numerics.dll -CLR Framework

namespace ansible_collections.nodecert.enrolment.plugins.module_utils._windows.der
{
    /// <summary>One tag, length and value inside a buffer.</summary>
    internal class Element
    {
        // Of one structure. Lists, such as a CRL's entries, are walked and never held.
        private const int MaxFields = 32;

        public readonly int Tag, End;
        private readonly byte[] data;
        private readonly int start, body;

        public Element(byte[] data) : this(data, 0, data.Length) { }

        private Element(byte[] data, int start, int limit)
        {
            if (start + 2 > limit)
                throw new DerError("it is cut short");
            this.data = data;
            this.start = start;
            Tag = data[start];
            body = start + 2;
            long length = data[start + 1];
            if (length >= 0x80)
            {
                int width = (int)length & 0x7F;
                if (width < 1 || width > 4)
                    throw new DerError("it has an impossible length");
                length = Slice(body, Math.Min(body + width, limit)).Aggregate(0L, (sum, next) => sum << 8 | next);
                body += width;
            }
            if (body + length > limit)
                throw new DerError("it is cut short");
            End = body + (int)length;
        }

        public byte[] Raw { get { return Slice(start, End); } }

        public byte[] Value { get { return Slice(body, End); } }

        public Element First { get { return new Element(data, body, End); } }

        public IEnumerable<Element> Children()
        {
            for (int position = body; position < End;)
            {
                var child = new Element(data, position, End);
                position = child.End;
                yield return child;
            }
        }

        public bool BeginsWith(int tag)
        {
            return body < End && data[body] == tag;
        }

        /// <summary>All children, which must begin with these tags.</summary>
        public Element[] Fields(params int[] tags)
        {
            Element[] children = Children().Take(MaxFields + 1).ToArray();
            if (children.Length < tags.Length || children.Length > MaxFields
                || tags.Where((tag, at) => tag != Der.Any && tag != children[at].Tag).Any())
                throw new DerError("it has an unexpected structure");
            return children;
        }

        public BigInteger Integer()
        {
            return new BigInteger(Enumerable.Reverse(Value).ToArray());
        }

        public string Oid()
        {
            var numbers = new List<BigInteger>();
            BigInteger number = 0;
            foreach (byte next in Value.Take(64))
            {
                number = number * 128 + (next & 0x7F);
                if (next < 0x80)
                {
                    numbers.Add(number);
                    number = 0;
                }
            }
            if (Tag != Der.Oid || numbers.Count == 0 || End - body > 64)
                throw new DerError("it has a bad object identifier");
            BigInteger first = BigInteger.Min(numbers[0] / 40, 2);
            numbers[0] -= 40 * first;
            return first + "." + string.Join(".", numbers);
        }

        public string Text()
        {
            return (Tag == Der.BmpString ? Encoding.BigEndianUnicode : Encoding.UTF8).GetString(Value);
        }

        public long Time()
        {
            string digits = Encoding.ASCII.GetString(data, body, Math.Max(End - body - 1, 0));
            if (Tag == Der.UtcTime)
                digits = (string.CompareOrdinal(digits, "50") >= 0 ? "19" : "20") + digits;
            if (!Regex.IsMatch(digits, @"\A(?!0000)[0-9]{4}(0[1-9]|1[0-2])[0-9]{8}\z"))
                throw new DerError("it has a bad date");
            Func<int, int> pair = at => int.Parse(digits.Substring(at, 2));
            long days = (new DateTime(pair(0) * 100 + pair(2), pair(4), 1) - Plain.Epoch).Days + pair(6) - 1;
            return ((days * 24 + pair(8)) * 60 + pair(10)) * 60 + pair(12);
        }

        private byte[] Slice(int from, int to)
        {
            var part = new byte[to - from];
            Array.Copy(data, from, part, 0, part.Length);
            return part;
        }
    }

    internal static class Der
    {
        public const int Any = 0, Integer = 0x02, BitString = 0x03, OctetString = 0x04, Null = 0x05, Oid = 0x06;
        public const int Utf8String = 0x0C, PrintableString = 0x13, Ia5String = 0x16, BmpString = 0x1E;
        public const int UtcTime = 0x17, GeneralizedTime = 0x18, Sequence = 0x30, Set = 0x31;
        public const int Context0 = 0xA0, Context1 = 0xA1, Context3 = 0xA3;

        public static byte[] Encode(int tag, params byte[][] parts)
        {
            byte[] value = parts.SelectMany(part => part).ToArray();
            byte[] length = new[] { 24, 16, 8, 0 }.Select(shift => (byte)(value.Length >> shift)).SkipWhile(each => each == 0).ToArray();
            var head = value.Length < 0x80 ? new[] { (byte)value.Length } : new[] { (byte)(0x80 | length.Length) }.Concat(length);
            return new[] { (byte)tag }.Concat(head).Concat(value).ToArray();
        }

        public static byte[] FromHex(string hex)
        {
            return Enumerable.Range(0, hex.Length / 2).Select(at => Convert.ToByte(hex.Substring(2 * at, 2), 16)).ToArray();
        }

        public static string ToHex(byte[] data)
        {
            return BitConverter.ToString(data).Replace("-", "").ToLowerInvariant();
        }
    }
}
