// Copyright (c) 2026, nodecert.enrolment maintainers
// GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

// Just enough DER for key_match_info to compare certificates, requests and keys on a host without Puppet.

using System;
using System.Collections.Generic;
using System.Linq;
using System.Numerics;
using ansible_collections.nodecert.enrolment.plugins.module_utils._windows.problems;

//AssemblyReference -Name System.Numerics.dll -CLR Framework

namespace ansible_collections.nodecert.enrolment.plugins.module_utils._windows.der
{
    /// <summary>One tag, length and value inside a buffer.</summary>
    internal class Element
    {
        // Of one structure. Longer lists are refused.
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
        public const int Sequence = 0x30, Context0 = 0xA0, Context1 = 0xA1;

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
