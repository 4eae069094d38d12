// Copyright (c) 2026, nodecert.enrolment maintainers
// GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

// The public half of RSA and EC private keys in PKCS#1, SEC1 or PKCS#8, none of which the .NET Framework imports.

using System.Linq;
using ansible_collections.nodecert.enrolment.plugins.module_utils._windows.der;
using ansible_collections.nodecert.enrolment.plugins.module_utils._windows.problems;

//TypeAccelerator -Name PrivateKey -TypeName PrivateKey

namespace ansible_collections.nodecert.enrolment.plugins.module_utils._windows.keys
{
    public static class PrivateKey
    {
        private static readonly byte[] RsaOid = Der.FromHex("06092a864886f70d010101");
        private static readonly byte[] EcOid = Der.FromHex("06072a8648ce3d0201");

        /// <summary>The SubjectPublicKeyInfo. Null for other algorithms, and for an EC key without its point.</summary>
        public static byte[] PublicHalf(byte[] block)
        {
            var key = new Element(block);
            Element[] fields = key.Fields(Der.Integer, Der.Any);
            if (fields[1].Tag == Der.Integer)
                return fields.Length >= 9 ? Rsa(key) : null;
            if (fields[1].Tag == Der.OctetString)
                return Ec(key, null);
            byte[] inner = key.Fields(Der.Integer, Der.Sequence, Der.OctetString)[2].Value;
            Element[] algorithm = fields[1].Fields(Der.Oid);
            if (Enumerable.SequenceEqual(algorithm[0].Raw, RsaOid))
                return Rsa(new Element(inner));
            return Enumerable.SequenceEqual(algorithm[0].Raw, EcOid) && algorithm.Length > 1 ? Ec(new Element(inner), algorithm[1]) : null;
        }

        private static byte[] PublicKeyInfo(byte[] oid, byte[] parameters, byte[] publicBits)
        {
            return Der.Encode(Der.Sequence, Der.Encode(Der.Sequence, oid, parameters), publicBits);
        }

        private static byte[] Rsa(Element key)
        {
            Element[] fields = key.Fields(Enumerable.Repeat(Der.Integer, 9).ToArray());
            Element modulus = fields[1], exponent = fields[2];
            if (fields.Length == 9 && (key.Value.Length > 16384 || fields[4].Integer() * fields[5].Integer() != modulus.Integer()))
                throw new DerError("its numbers do not belong together");
            byte[] numbers = Der.Encode(Der.Sequence, modulus.Raw, exponent.Raw);
            return PublicKeyInfo(RsaOid, Der.Encode(Der.Null), Der.Encode(Der.BitString, new byte[1], numbers));
        }

        private static byte[] Ec(Element key, Element curve)
        {
            var optional = key.Fields(Der.Integer, Der.OctetString).Skip(2).ToLookup(field => field.Tag, field => field.Fields(Der.Any)[0]);
            curve = curve ?? optional[Der.Context0].LastOrDefault();
            Element point = optional[Der.Context1].LastOrDefault();
            return curve == null || point == null ? null : PublicKeyInfo(EcOid, curve.Raw, point.Raw);
        }
    }
}
