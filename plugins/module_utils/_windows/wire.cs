// Copyright (c) 2026, nodecert.enrolment maintainers
// GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

// A TCP stream with a deadline, which remembers how it ended. Windows' own error texts are translated, so none is read.

using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Net;
using System.Net.Sockets;
using ansible_collections.nodecert.enrolment.plugins.module_utils._windows.problems;

namespace ansible_collections.nodecert.enrolment.plugins.module_utils._windows.wire
{
    internal class Wire : NetworkStream
    {
        private const byte Alert = 21, Handshake = 22;
        // Alerts for no common cipher or version. They say nothing about the agent, which has its own OpenSSL.
        private static readonly List<byte> LocalLimits = new List<byte> { 40, 70, 71 };
        private const uint NoCommonAlgorithm = 0x80090331;
        // What Windows says when it cannot sign with the key that it was given.
        private static readonly List<uint> KeyFaults = new List<uint> { 0x80090304, 0x8009030D, 0x8009030E };

        private readonly Stopwatch waiting = Stopwatch.StartNew();
        private readonly List<byte> opening = new List<byte>();
        private readonly int patience;
        private SocketError ending = SocketError.Success;

        private Wire(Socket socket, int milliseconds) : base(socket, true)
        {
            socket.NoDelay = true;
            socket.SendTimeout = patience = milliseconds;
        }

        public static Wire Connect(string host, int port, int seconds)
        {
            var problem = Unresolved();
            foreach (IPAddress address in Resolve(host))
            {
                Socket socket = null;
                try
                {
                    socket = new Socket(address.AddressFamily, SocketType.Stream, ProtocolType.Tcp);
                    IAsyncResult attempt = socket.BeginConnect(address, port, null, null);
                    if (!attempt.AsyncWaitHandle.WaitOne(seconds * 1000))
                        throw new SocketException((int)SocketError.TimedOut);
                    socket.EndConnect(attempt);
                    return new Wire(socket, seconds * 1000);
                }
                catch (SocketException error)
                {
                    if (socket != null)
                        socket.Close();
                    bool refused = error.SocketErrorCode == SocketError.ConnectionRefused;
                    problem = error.SocketErrorCode == SocketError.TimedOut ? TimedOut("connect")
                        : new ConnectionProblem("connect", "refused", refused ? "connection refused" : error.Message.ToLowerInvariant());
                }
            }
            throw problem;
        }

        /// <summary>Begin the wait for a new answer.</summary>
        public void Expect()
        {
            waiting.Restart();
            opening.Clear();
        }

        // A socket's timeout starts anew with each byte, so a dripping server would never trip it.
        public override int Read(byte[] buffer, int offset, int count)
        {
            return Watch(() =>
            {
                if (waiting.ElapsedMilliseconds >= patience)
                    throw new SocketException((int)SocketError.TimedOut);
                Socket.ReceiveTimeout = (int)Math.Max(patience - waiting.ElapsedMilliseconds, 1);
                int received = Socket.Receive(buffer, offset, count, SocketFlags.None);
                if (received == 0 && count > 0)
                    ending = SocketError.Disconnecting;
                opening.AddRange(buffer.Skip(offset).Take(Math.Min(received, 7 - opening.Count)));
                return received;
            });
        }

        public override void Write(byte[] buffer, int offset, int count)
        {
            Watch(() => Socket.Send(buffer, offset, count, SocketFlags.None));
        }

        /// <summary>Why a stage ended with this error.</summary>
        public ConnectionProblem Explain(string stage, Exception error)
        {
            bool hello = stage == "tls_hello";
            if (hello && opening.Count > 0 && opening[0] != Alert && opening[0] != Handshake)
                return new ConnectionProblem(stage, "not_tls", "the peer does not speak TLS");
            var native = error.GetBaseException() as System.ComponentModel.Win32Exception;
            uint code = native == null ? 0 : unchecked((uint)native.NativeErrorCode);
            if (hello && (opening.Count == 7 && opening[0] == Alert && LocalLimits.Contains(opening[6]) || code == NoCommonAlgorithm))
                return new ConnectionProblem(stage, "local_limit", "Windows and the peer share no TLS version or cipher");
            if (hello && KeyFaults.Contains(code))
                return new ConnectionProblem(stage, "local_limit", "Windows cannot use the node's key");
            if (ending == SocketError.TimedOut || ending == SocketError.WouldBlock)
                return TimedOut(stage);
            if (ending == SocketError.Disconnecting || error is EndOfStreamException)
                return new ConnectionProblem(stage, "closed", "the peer closed the connection");
            if (ending != SocketError.Success)
                return new ConnectionProblem(stage, "reset", "the peer reset the connection");
            return new ConnectionProblem(stage, "alert", "TLS failed: " + error.GetBaseException().Message.TrimEnd('.'));
        }

        private int Watch(Func<int> transfer)
        {
            try
            {
                return transfer();
            }
            catch (SocketException error)
            {
                ending = error.SocketErrorCode;
                throw new IOException(error.Message, error);
            }
        }

        private static IPAddress[] Resolve(string host)
        {
            try
            {
                return Dns.GetHostAddresses(host);
            }
            catch (SystemException)
            {
                throw Unresolved();
            }
        }

        private static ConnectionProblem Unresolved()
        {
            return new ConnectionProblem("resolve", "unresolved", "the name does not resolve");
        }

        private static ConnectionProblem TimedOut(string stage)
        {
            return new ConnectionProblem(stage, "timeout", "no complete answer came in time");
        }
    }
}
