// Copyright (c) 2026, nodecert.enrolment maintainers
// GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

// Verify a server against a bundle and CRLs from files, with no regard for Windows' own certificate stores.

using System;
using System.Collections.Generic;
using System.Linq;
using System.Security.Cryptography;
using System.Security.Cryptography.X509Certificates;
using ansible_collections.nodecert.enrolment.plugins.module_utils._windows.der;
using ansible_collections.nodecert.enrolment.plugins.module_utils._windows.keys;
using ansible_collections.nodecert.enrolment.plugins.module_utils._windows.plain;
using ansible_collections.nodecert.enrolment.plugins.module_utils._windows.x509;

#if CORECLR
#pragma warning disable SYSLIB0057
#endif

//TypeAccelerator -Name ServerTrust -TypeName ServerTrust

namespace ansible_collections.nodecert.enrolment.plugins.module_utils._windows.trust
{
    public class ServerTrust
    {
        private const string ServerAuthentication = "1.3.6.1.5.5.7.3.1";
        private readonly string[] bundle;
        private byte[] crls;
        private bool wholeChain;

        /// <summary>The bundle's certificates are base64 DER.</summary>
        public ServerTrust(string[] bundle) { this.bundle = bundle; }

        public void RequireCrls(byte[] pem, bool forWholeChain)
        {
            crls = pem;
            wholeChain = forWholeChain;
        }

        /// <summary>What is wrong with the certificates that a server sent, or null.</summary>
        internal string Objection(string[] sent)
        {
            var chain = new X509Chain();
            chain.ChainPolicy.RevocationMode = X509RevocationMode.NoCheck;
            chain.ChainPolicy.ApplicationPolicy.Add(new Oid(ServerAuthentication));
            chain.ChainPolicy.ExtraStore.AddRange(bundle.Concat(sent.Skip(1).Where(each => !IsRoot(each))).Select(Load).ToArray());
            bool built = chain.Build(Load(sent[0]));
            string[] path = chain.ChainElements.Cast<X509ChainElement>().Select(link => Convert.ToBase64String(link.Certificate.RawData)).ToArray();
            // Windows calls every root untrusted that is not in its store. The bundle decides instead.
            if (path.Length == 0 || !IsRoot(path.Last()) || !bundle.Select(KeyOf).Contains(KeyOf(path.Last())))
                return "its issuer is not in the bundle";
            var faults = chain.ChainStatus.Aggregate(X509ChainStatusFlags.NoError, (all, each) => all | each.Status);
            if ((faults & X509ChainStatusFlags.NotTimeValid) != 0)
                return "a certificate has expired or is not yet valid";
            if (!built && faults != X509ChainStatusFlags.UntrustedRoot)
                return "its chain has the fault " + (faults & ~X509ChainStatusFlags.UntrustedRoot);
            return Enumerable.Range(0, crls == null ? 0 : wholeChain ? path.Length : 1)
                .Select(at => CrlObjection(path[at], path[Math.Min(at + 1, path.Length - 1)])).FirstOrDefault(each => each != null);
        }

        private string CrlObjection(string certificate, string issuer)
        {
            var summary = X509.CertificateSummary(certificate);
            var fitting = X509.CrlSummaries(crls, new[] { (string)summary["serial"] })
                .Where(crl => crl["issuer"].Equals(summary["issuer"]) && !IsForged(crl, issuer)).ToList();
            if (fitting.Count == 0)
                return "the CRL of an issuer is missing";
            if (fitting.Any(crl => ((string[])crl["revoked"]).Length > 0))
                return "a certificate is revoked";
            double now = Plain.Now();
            bool current = fitting.Any(crl => (long)crl["this_update"] <= now && now < ((long?)crl["next_update"] ?? long.MaxValue));
            return current ? null : "a CRL has expired or is not yet valid";
        }

        // .NET 4.5 cannot import an EC key. The controller checks those signatures when it examines the node again.
        private static bool IsForged(Dictionary<string, object> crl, string issuer)
        {
            Element[] key = Fields(issuer)[5].Fields(Der.Sequence, Der.BitString);
            if (crl["digest"] == null || !Enumerable.SequenceEqual(key[0].First.Raw, PrivateKey.RsaOid))
                return false;
            byte[][] numbers = new Element(key[1].Value.Skip(1).ToArray()).Fields(Der.Integer, Der.Integer)
                .Select(number => number.Value.SkipWhile(each => each == 0).ToArray()).ToArray();
            using (var rsa = new RSACryptoServiceProvider())
            {
                rsa.ImportParameters(new RSAParameters { Modulus = numbers[0], Exponent = numbers[1] });
                string algorithm = ((string)crl["digest_algorithm"]).ToUpperInvariant();
                return !rsa.VerifyHash(Der.FromHex((string)crl["digest"]), algorithm, Convert.FromBase64String((string)crl["signature"]));
            }
        }

        private static bool IsRoot(string encoded)
        {
            Element[] fields = Fields(encoded);
            return Enumerable.SequenceEqual(fields[2].Raw, fields[4].Raw);
        }

        private static string KeyOf(string encoded)
        {
            return X509.Sha256(Fields(encoded)[5].Raw);
        }

        private static Element[] Fields(string encoded)
        {
            return X509.CertificateFields(Convert.FromBase64String(encoded));
        }

        private static X509Certificate2 Load(string encoded)
        {
            return new X509Certificate2(Convert.FromBase64String(encoded));
        }
    }
}
