// Copyright (c) 2026, nodecert.enrolment maintainers
// GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

// Hand a PEM certificate and key to Windows' TLS. Its only way in for both RSA and EC is PKCS#12 (RFC 7292).

using System;
using System.Linq;
using System.Security.Cryptography;
using System.Security.Cryptography.X509Certificates;
using System.Text;
using ansible_collections.nodecert.enrolment.plugins.module_utils._windows.der;
using ansible_collections.nodecert.enrolment.plugins.module_utils._windows.keys;
using ansible_collections.nodecert.enrolment.plugins.module_utils._windows.x509;

#if CORECLR
#pragma warning disable SYSLIB0057
#endif

//TypeAccelerator -Name ClientCredential -TypeName ClientCredential

namespace ansible_collections.nodecert.enrolment.plugins.module_utils._windows.credential
{
    /// <summary>Windows keeps the key in a container on disk until this is disposed of.</summary>
    public sealed class ClientCredential : IDisposable
    {
        private const string Data = "0701", LocalKeyId = "0915", X509Type = "091601";
        private const string TripleDes = "0c0103", ShroudedKeyBag = "0c0a0102", CertBag = "0c0a0103";
        private const byte ForKey = 1, ForIv = 2, ForMac = 3;
        private static readonly byte[] Sha1Oid = Der.FromHex("06052b0e03021a"), OneRound = Der.Encode(Der.Integer, new byte[] { 1 });

        internal X509Certificate2 Certificate;

        /// <summary>Null if the two are no pair, or if Windows does not take them.</summary>
        public static ClientCredential Load(string encodedCertificate, PrivateKey key)
        {
            byte[] certificate = Convert.FromBase64String(encodedCertificate);
            if (key == null || !Enumerable.SequenceEqual(key.PublicHalf, X509.CertificateFields(certificate)[5].Raw))
                return null;
            string password = Guid.NewGuid().ToString("N");
            // A login by SSH key cannot open its own key store, and only an administrator can open the machine's.
            foreach (var store in new[] { X509KeyStorageFlags.MachineKeySet, X509KeyStorageFlags.UserKeySet })
            {
                try
                {
                    return new ClientCredential { Certificate = new X509Certificate2(Pack(certificate, key.Pkcs8, password), password, store) };
                }
                catch (CryptographicException)
                {
                    continue;
                }
            }
            return null;
        }

        public void Dispose()
        {
            Certificate.Reset();
        }

        // The package never leaves memory. Its weak ciphers are those that every Windows reads.
        private static byte[] Pack(byte[] certificate, byte[] key, string password)
        {
            byte[] salt = Guid.NewGuid().ToByteArray();
            using (TripleDES cipher = TripleDES.Create())
            using (ICryptoTransform encryptor = cipher.CreateEncryptor(Derive(password, salt, ForKey, 24), Derive(password, salt, ForIv, 8)))
            using (var mac = new HMACSHA1(Derive(password, salt, ForMac, 20)))
            {
                byte[] scheme = Sequence(Pkcs(TripleDes), Sequence(Octets(salt), OneRound));
                byte[] keyBag = Bag(ShroudedKeyBag, Sequence(scheme, Octets(encryptor.TransformFinalBlock(key, 0, key.Length))));
                byte[] safe = Sequence(Wrap(Data, Sequence(Bag(CertBag, Wrap(X509Type, certificate)))), Wrap(Data, Sequence(keyBag)));
                byte[] digest = Sequence(Sequence(Sha1Oid, Der.Encode(Der.Null)), Octets(mac.ComputeHash(safe)));
                return Sequence(Der.Encode(Der.Integer, new byte[] { 3 }), Wrap(Data, safe), Sequence(digest, Octets(salt)));
            }
        }

        // Appendix B.2 of the RFC, with one round of SHA-1.
        private static byte[] Derive(string password, byte[] salt, byte purpose, int length)
        {
            byte[] input = Fill(salt).Concat(Fill(Encoding.BigEndianUnicode.GetBytes(password + "\0"))).ToArray();
            using (SHA1 sha1 = SHA1.Create())
            {
                Func<byte[]> hash = () => sha1.ComputeHash(Fill(new[] { purpose }).Concat(input).ToArray());
                byte[] first = hash(), addend = Fill(first);
                for (int at = input.Length - 1, carry = 0; at >= 0; at--)
                {
                    carry = input[at] + addend[at % 64] + (at % 64 == 63 ? 1 : carry >> 8);
                    input[at] = (byte)carry;
                }
                return first.Concat(hash()).Take(length).ToArray();
            }
        }

        private static byte[] Fill(byte[] pattern)
        {
            return Enumerable.Range(0, (pattern.Length + 63) / 64 * 64).Select(at => pattern[at % pattern.Length]).ToArray();
        }

        private static byte[] Bag(string type, byte[] content)
        {
            byte[] pairing = Sequence(Pkcs(LocalKeyId), Der.Encode(Der.Set, Octets(new byte[] { 1, 0, 0, 0 })));
            return Sequence(Pkcs(type), Der.Encode(Der.Context0, content), Der.Encode(Der.Set, pairing));
        }

        private static byte[] Wrap(string type, byte[] content)
        {
            return Sequence(Pkcs(type), Der.Encode(Der.Context0, Octets(content)));
        }

        // An OID under 1.2.840.113549.1.
        private static byte[] Pkcs(string arcs)
        {
            return Der.Encode(Der.Oid, Der.FromHex("2a864886f70d01" + arcs));
        }

        private static byte[] Octets(byte[] value)
        {
            return Der.Encode(Der.OctetString, value);
        }

        private static byte[] Sequence(params byte[][] parts)
        {
            return Der.Encode(Der.Sequence, parts);
        }
    }
}
