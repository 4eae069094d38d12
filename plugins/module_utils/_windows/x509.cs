// Copyright (c) 2026, nodecert.enrolment maintainers
// GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

// Summaries of certificates, requests and CRLs. Nothing is verified here: the controller does that.

using System;
using System.Collections.Generic;
using System.Linq;
using System.Net;
using System.Numerics;
using System.Security.Cryptography;
using System.Text;
using ansible_collections.nodecert.enrolment.plugins.module_utils._windows.der;
using ansible_collections.nodecert.enrolment.plugins.module_utils._windows.pem;
using ansible_collections.nodecert.enrolment.plugins.module_utils._windows.problems;
using Summary = System.Collections.Generic.Dictionary<string, object>;

#if CORECLR
#pragma warning disable SYSLIB0021
#endif

//TypeAccelerator -Name X509 -TypeName X509

namespace ansible_collections.nodecert.enrolment.plugins.module_utils._windows.x509
{
    public static class X509
    {
        private const string CommonName = "2.5.4.3", AltNames = "2.5.29.17", Rsa = "1.2.840.113549.1.1.", Ecdsa = "1.2.840.10045.4.";
        private static readonly string[] ExtensionRequests = { "1.2.840.113549.1.9.14", "1.3.6.1.4.1.311.2.1.14" };
        private static readonly Dictionary<string, string> Digests = new Dictionary<string, string>
        {
            { Rsa + "5", "sha1" }, { Rsa + "11", "sha256" }, { Rsa + "12", "sha384" }, { Rsa + "13", "sha512" },
            { Ecdsa + "1", "sha1" }, { Ecdsa + "3.2", "sha256" }, { Ecdsa + "3.3", "sha384" }, { Ecdsa + "3.4", "sha512" },
        };

        public static string Sha256(byte[] data)
        {
            return Digest("sha256", data);
        }

        /// <summary>The certificates of a PEM file, as base64 DER. Only what has a certificate's shape is let out.</summary>
        public static string[] Certificates(byte[] data)
        {
            List<byte[]> found = Pem.Blocks(data, Pem.Certificate).Select(block => new Element(block).Raw).ToList();
            found.ForEach(block => CertificateFields(block));
            return found.Select(block => Convert.ToBase64String(block)).ToArray();
        }

        public static Summary CertificateSummary(string encoded)
        {
            byte[] block = Convert.FromBase64String(encoded);
            Element[] fields = CertificateFields(block), validity = fields[3].Fields(Der.Any, Der.Any);
            var extensions = fields.Skip(6).Where(field => field.Tag == Der.Context3).Select(field => field.Fields(Der.Sequence)[0]).ToList();
            long start = validity[0].Time(), end = validity[1].Time();
            Summary summary = Identity(block, fields[4], fields[5], extensions);
            summary["serial"] = Serial(fields[0]);
            summary["issuer"] = Convert.ToBase64String(fields[2].Raw);
            summary["not_before"] = start;
            summary["not_after"] = end;
            return summary;
        }

        /// <summary>What a request asks for. Its other attributes, the challenge password among them, stay behind.</summary>
        public static Summary RequestSummary(byte[] data)
        {
            var block = new Element(Pem.Blocks(data, Pem.Request)[0]);
            Element[] fields = Signed(block)[0].Fields(Der.Integer, Der.Sequence, Der.Sequence);
            var extensions = Pairs(fields.Skip(3)).Where(pair => ExtensionRequests.Contains(pair[0].Oid())).SelectMany(pair => pair[1].Children());
            return Identity(block.Raw, fields[1], fields[2], extensions.ToList());
        }

        /// <summary>Each CRL's dates, those of the serials that it lists, and what it takes to check its signature.</summary>
        public static Summary[] CrlSummaries(byte[] data, string[] serials)
        {
            return Pem.Blocks(data, Pem.Crl).Select(block => CrlSummary(block, serials)).ToArray();
        }

        /// <summary>Serial, algorithm, issuer, validity, subject, key, and what follows.</summary>
        internal static Element[] CertificateFields(byte[] block)
        {
            return AfterVersion(Signed(new Element(block))[0], Der.Context0, new[] { Der.Integer }.Concat(Enumerable.Repeat(Der.Sequence, 5)));
        }

        private static Element[] Signed(Element block)
        {
            return block.Fields(Der.Sequence, Der.Sequence, Der.BitString);
        }

        private static Element[] AfterVersion(Element signed, int versionTag, IEnumerable<int> tags)
        {
            int[] version = signed.BeginsWith(versionTag) ? new[] { versionTag } : new int[0];
            return signed.Fields(version.Concat(tags).ToArray()).Skip(version.Length).ToArray();
        }

        private static IEnumerable<Element[]> Pairs(IEnumerable<Element> lists)
        {
            return lists.SelectMany(list => list.Children()).Select(pair => pair.Fields(Der.Oid, Der.Any));
        }

        private static Summary Identity(byte[] block, Element subject, Element key, List<Element> extensionLists)
        {
            string[] names = Pairs(subject.Children()).Where(pair => pair[0].Oid() == CommonName).Select(pair => pair[1].Text()).ToArray();
            var altNames = new SortedSet<string>(StringComparer.Ordinal);
            var extensions = new Dictionary<string, string>();
            foreach (Element[] extension in Pairs(extensionLists))
            {
                string oid = extension[0].Oid();
                if (oid == AltNames)
                    altNames.UnionWith(new Element(extension.Last().Value).Children().Select(AltName));
                else if (extensions.ContainsKey(oid))
                    throw new DerError("it has the same extension twice");
                else
                    extensions[oid] = ExtensionText(extension.Last().Value);
            }
            return new Summary
            {
                { "name", names.Length == 1 ? names[0] : null },
                { "fingerprint", Sha256(block) },
                { "key_sha256", Sha256(key.Raw) },
                { "alt_names", altNames.ToArray() },
                { "extensions", extensions },
            };
        }

        private static string AltName(Element name)
        {
            if (name.Tag == 0x82)
                return "DNS:" + name.Text();
            if (name.Tag == 0x87 && (name.Value.Length == 4 || name.Value.Length == 16))
                return "IP:" + new IPAddress(name.Value);
            return "other:" + Der.ToHex(name.Raw);
        }

        private static string ExtensionText(byte[] value)
        {
            try
            {
                var inner = new Element(value);
                if (inner.End == value.Length && new[] { Der.Utf8String, Der.PrintableString, Der.Ia5String }.Contains(inner.Tag))
                    return inner.Text();
            }
            catch (DerError)
            {
                // Puppet 3 wrote the bare text.
            }
            return Encoding.UTF8.GetString(value);
        }

        private static Summary CrlSummary(byte[] block, string[] serials)
        {
            Element[] parts = Signed(new Element(block));
            Element[] fields = AfterVersion(parts[0], Der.Integer, new[] { Der.Sequence, Der.Sequence, Der.Any });
            var nextUpdate = fields.Skip(3).Where(field => field.Tag == Der.UtcTime || field.Tag == Der.GeneralizedTime);
            var entries = fields.Skip(3).Where(field => field.Tag == Der.Sequence).SelectMany(field => field.Children());
            string digest;
            Digests.TryGetValue(parts[1].Fields(Der.Oid)[0].Oid(), out digest);
            return new Summary
            {
                { "issuer", Convert.ToBase64String(fields[1].Raw) },
                { "this_update", fields[2].Time() },
                { "next_update", nextUpdate.Select(field => (long?)field.Time()).ToList().FirstOrDefault() },
                { "revoked", entries.Select(entry => Serial(entry.First)).Intersect(serials).OrderBy(each => each, StringComparer.Ordinal).ToArray() },
                { "digest_algorithm", digest },
                { "digest", digest == null ? null : Digest(digest, parts[0].Raw) },
                { "signature", Convert.ToBase64String(parts[2].Value.Skip(1).ToArray()) },
            };
        }

        private static string Serial(Element field)
        {
            BigInteger number = field.Integer();
            string digits = Der.ToHex(Enumerable.Reverse(BigInteger.Abs(number).ToByteArray()).ToArray());
            return (number.Sign < 0 ? "-" : "") + digits.TrimStart('0').PadLeft(1, '0');
        }

        // SHA256.Create() and its like throw on an older Windows in FIPS mode.
        private static string Digest(string name, byte[] data)
        {
            using (HashAlgorithm algorithm =
                name == "sha1" ? new SHA1CryptoServiceProvider() :
                name == "sha256" ? new SHA256CryptoServiceProvider() :
                name == "sha384" ? new SHA384CryptoServiceProvider() : (HashAlgorithm)new SHA512CryptoServiceProvider())
            {
                return Der.ToHex(algorithm.ComputeHash(data));
            }
        }
    }
}
