// Copyright (c) 2026, nodecert.enrolment maintainers
// GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

// The certificates of a file, and the key of a request. The controller reads and compares them.

using System;
using System.Linq;
using System.Security.Cryptography;
using ansible_collections.nodecert.enrolment.plugins.module_utils._windows.der;
using ansible_collections.nodecert.enrolment.plugins.module_utils._windows.pem;

#if CORECLR
#pragma warning disable SYSLIB0021
#endif

//TypeAccelerator -Name X509 -TypeName X509

namespace ansible_collections.nodecert.enrolment.plugins.module_utils._windows.x509
{
    public static class X509
    {
        public static string Sha256(byte[] data)
        {
            // SHA256.Create() throws on an older Windows in FIPS mode.
            using (var algorithm = new SHA256CryptoServiceProvider())
                return Der.ToHex(algorithm.ComputeHash(data));
        }

        /// <summary>As base64 DER. Only what has a certificate's shape is let out.</summary>
        public static string[] Certificates(byte[] data)
        {
            Element[] found = Pem.Blocks(data, Pem.Certificate).Select(block => new Element(block)).ToArray();
            foreach (Element certificate in found)
                Signed(certificate);
            return found.Select(certificate => Convert.ToBase64String(certificate.Raw)).ToArray();
        }

        public static string RequestKeySha256(byte[] data)
        {
            Element content = Signed(new Element(Pem.Blocks(data, Pem.Request)[0]));
            return Sha256(content.Fields(Der.Integer, Der.Sequence, Der.Sequence)[2].Raw);
        }

        private static Element Signed(Element block)
        {
            return block.Fields(Der.Sequence, Der.Sequence, Der.BitString)[0];
        }
    }
}
