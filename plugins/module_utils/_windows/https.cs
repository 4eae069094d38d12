// Copyright (c) 2026, nodecert.enrolment maintainers
// GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

// An HTTPS connection that says at which stage it failed, and never waits or reads without bound.

using System;
using System.Collections;
using System.IO;
using System.Linq;
using System.Net.Security;
using System.Security.Authentication;
using System.Security.Cryptography.X509Certificates;
using System.Text;
using System.Text.RegularExpressions;
using ansible_collections.nodecert.enrolment.plugins.module_utils._windows.credential;
using ansible_collections.nodecert.enrolment.plugins.module_utils._windows.plain;
using ansible_collections.nodecert.enrolment.plugins.module_utils._windows.problems;
using ansible_collections.nodecert.enrolment.plugins.module_utils._windows.reply;
using ansible_collections.nodecert.enrolment.plugins.module_utils._windows.trust;
using ansible_collections.nodecert.enrolment.plugins.module_utils._windows.wire;

//TypeAccelerator -Name HttpProxy -TypeName HttpProxy
//TypeAccelerator -Name HttpsSession -TypeName HttpsSession

namespace ansible_collections.nodecert.enrolment.plugins.module_utils._windows.https
{
    public class HttpProxy
    {
        public string Host, User, Password;
        public int Port;
    }

    public sealed class HttpsSession : IDisposable
    {
        // By number, because .NET 4.5 has no name for TLS 1.3 and newer ones frown on those before 1.2.
        private const int Tls10 = 0xC0, Tls11 = 0x300, Tls12 = 0xC00, Tls13 = 0x3000, FirstBuildWithTls13 = 20348;

        public string Host, Protocol;
        public int Port, Timeout;
        public HttpProxy Proxy;
        public ClientCredential Credential;
        /// <summary>Without it the server's chain is only recorded, to be judged later.</summary>
        public ServerTrust Trust;
        public string[] Chain = new string[0];
        private Wire wire;
        private SslStream channel;
        private string objection;

        public string Address { get { return (Host.Contains(":") ? "[" + Host + "]" : Host) + ":" + Port; } }

        private void Open()
        {
            // A proxy is told the name as text, with no resolver to refuse it first.
            if (!Regex.IsMatch(Host, @"\A(?:\w[\w.-]{0,253}|[0-9a-fA-F]*:[\w:.%]+)\z"))
                throw new ConnectionProblem("resolve", "unresolved", "that is not a host name");
            wire = Proxy == null ? Wire.Connect(Host, Port, Timeout) : Wire.Connect(Proxy.Host, Proxy.Port, Timeout);
            if (Proxy != null)
                During("proxy", Tunnel);
            During("tls_hello", () =>
            {
                // Left to itself, Windows withholds a certificate whose issuer the server has not named.
                X509Certificate2 own = Credential == null ? null : Credential.Certificate;
                channel = new SslStream(wire, false, Judge, delegate { return own; });
                var offered = own == null ? new X509CertificateCollection() : new X509CertificateCollection(new X509Certificate[] { own });
                channel.AuthenticateAsClient(Host, offered, Versions(), false);
                int agreed = (int)channel.SslProtocol;
                Protocol = agreed == Tls13 ? "TLSv1.3" : agreed == Tls12 ? "TLSv1.2" : agreed == Tls11 ? "TLSv1.1" : "TLSv1";
            });
        }

        /// <summary>Redirects are not followed: they would lead to an address that the operator never named.</summary>
        public Reply Request(string method, string path, IDictionary headers, byte[] body, int limit)
        {
            var lines = headers.Keys.Cast<object>().Select(name => name + ": " + headers[name]);
            byte[] message = Head(method + " " + path, lines.Concat(new[] { "Content-Length: " + body.Length }).ToArray()).Concat(body).ToArray();
            if (channel != null)
            {
                try
                {
                    return Exchange(message, limit);
                }
                catch (ConnectionProblem problem)
                {
                    // Servers close idle connections without notice.
                    if (problem.Reason != "closed" && problem.Reason != "reset")
                        throw;
                }
            }
            Open();
            return Exchange(message, limit);
        }

        public void Dispose()
        {
            if (channel != null)
                channel.Dispose();
            if (wire != null)
                wire.Dispose();
            channel = null;
            wire = null;
        }

        private Reply Exchange(byte[] message, int limit)
        {
            Reply answer = null;
            During("http", () =>
            {
                answer = Send(channel, message);
                answer.ReadBody(limit);
            });
            if (answer.Closes)
                Dispose();
            return answer;
        }

        private void Tunnel()
        {
            string login = Convert.ToBase64String(Encoding.UTF8.GetBytes(Proxy.User + ":" + Proxy.Password));
            string[] headers = string.IsNullOrEmpty(Proxy.User) ? new string[0] : new[] { "Proxy-Authorization: Basic " + login };
            int status = Send(wire, Head("CONNECT " + Address, headers)).Status;
            if (status != 200)
                throw new ConnectionProblem("proxy", "refused", "the proxy " + Proxy.Host + ":" + Proxy.Port + " answered " + status);
        }

        // .NET calls this on a thread where no script block can run.
        private bool Judge(object sender, X509Certificate leaf, X509Chain chain, SslPolicyErrors errors)
        {
            if (leaf == null)
                return false;
            var others = chain == null ? new X509Certificate[0] : chain.ChainPolicy.ExtraStore.Cast<X509Certificate>();
            Chain = new[] { leaf }.Concat(others).Select(each => Convert.ToBase64String(each.GetRawCertData())).Distinct().Take(8).ToArray();
            if (Trust == null)
                return true;
            bool otherName = (errors & SslPolicyErrors.RemoteCertificateNameMismatch) != 0;
            objection = Trust.Objection(Chain) ?? (otherName ? "its certificate is not valid for " + Host : null);
            return objection == null;
        }

        private void During(string stage, Action work)
        {
            objection = null;
            wire.Expect();
            try
            {
                work();
            }
            catch (Exception error)
            {
                var problem = error as ConnectionProblem;
                if (objection != null)
                    problem = new ConnectionProblem("verify", "unverified", "it does not verify: " + objection);
                else if (error is FormatException || error is OverflowException)
                    problem = new ConnectionProblem(stage, "not_http", "the answer is not HTTP");
                problem = problem ?? wire.Explain(stage, error);
                Dispose();
                throw problem;
            }
        }

        private byte[] Head(string request, string[] headers)
        {
            string[] lines = new[] { request + " HTTP/1.1", "Host: " + Address }.Concat(headers).ToArray();
            if (lines.Any(line => line.Any(char.IsControl)))
                throw new ConnectionProblem("resolve", "unresolved", "the address holds a control character");
            return Encoding.UTF8.GetBytes(string.Join("\r\n", lines) + "\r\n\r\n");
        }

        private static Reply Send(Stream stream, byte[] message)
        {
            double sent = Plain.Now();
            stream.Write(message, 0, message.Length);
            return new Reply(stream, sent);
        }

        // Old masters speak only TLS 1.0. A modern server still negotiates its best.
        private static SslProtocols Versions()
        {
            OperatingSystem system = Environment.OSVersion;
            bool tooOld = !Enum.IsDefined(typeof(SslProtocols), Tls13) || system.Platform == PlatformID.Win32NT && system.Version.Build < FirstBuildWithTls13;
            return (SslProtocols)(Tls10 | Tls11 | Tls12 | (tooOld ? 0 : Tls13));
        }
    }
}
