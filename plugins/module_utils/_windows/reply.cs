// Copyright (c) 2026, nodecert.enrolment maintainers
// GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

// Read one HTTP reply, within a limit.

using System;
using System.Collections.Generic;
using System.Globalization;
using System.IO;
using System.Text;
using System.Text.RegularExpressions;
using ansible_collections.nodecert.enrolment.plugins.module_utils._windows.files;
using ansible_collections.nodecert.enrolment.plugins.module_utils._windows.plain;
using ansible_collections.nodecert.enrolment.plugins.module_utils._windows.problems;

namespace ansible_collections.nodecert.enrolment.plugins.module_utils._windows.reply
{
    public class Reply
    {
        private const int MaxLine = 65536, MaxHeaders = 100;

        public int Status;
        public byte[] Body;
        /// <summary>The server's Date header between two readings of this machine's clock: date, sent, received.</summary>
        public Dictionary<string, double> Time;
        internal bool Closes;
        private readonly Dictionary<string, string> headers = new Dictionary<string, string>(StringComparer.OrdinalIgnoreCase);
        private readonly Stream stream;

        /// <summary>Reads the head alone. Throws FormatException for what is not HTTP.</summary>
        internal Reply(Stream stream, double sent)
        {
            this.stream = stream;
            do
            {
                Match start = Regex.Match(Line(), @"\AHTTP/1\.([01]) +([1-9][0-9][0-9])( |\z)");
                if (!start.Success)
                    throw new FormatException();
                Status = int.Parse(start.Groups[2].Value);
                ReadHeaders();
                Closes = start.Groups[1].Value == "0" || Header("Connection").ToLowerInvariant().Contains("close");
            } while (Status == 100);
            DateTime date;
            if (DateTime.TryParse(Header("Date"), CultureInfo.InvariantCulture, DateTimeStyles.AdjustToUniversal | DateTimeStyles.AssumeUniversal, out date))
                Time = new Dictionary<string, double> { { "date", (date - Plain.Epoch).TotalSeconds }, { "sent", sent }, { "received", Plain.Now() } };
        }

        internal void ReadBody(int limit)
        {
            var body = new MemoryStream();
            long length = 0;
            if (Header("Transfer-Encoding").Equals("chunked", StringComparison.OrdinalIgnoreCase))
            {
                while ((length = Convert.ToUInt32(Regex.Replace(Line(), @"\s*(;.*)?\z", "").PadLeft(1, '?'), 16)) > 0)
                {
                    Copy(body, length, limit);
                    Line();
                }
                ReadHeaders();
            }
            else if (Status == 204 || Status == 304 || long.TryParse(Header("Content-Length"), out length) && length >= 0)
                Copy(body, length, limit);
            else
                Copy(body, null, limit);
            Body = body.ToArray();
        }

        // Without a length, the body ends with the connection.
        private void Copy(MemoryStream body, long? length, int limit)
        {
            Closes |= length == null;
            var buffer = new byte[16384];
            for (long left = length ?? long.MaxValue; left > 0;)
            {
                if ((length == null ? 0 : left) > limit - body.Length)
                    throw new ConnectionProblem("http", "too_large", "the reply exceeds the limit of " + limit / NodeFile.MiB + " MiB");
                int received = stream.Read(buffer, 0, (int)Math.Min(left, buffer.Length));
                if (received == 0 && length == null)
                    return;
                if (received == 0)
                    throw new EndOfStreamException();
                body.Write(buffer, 0, received);
                left -= received;
            }
        }

        private void ReadHeaders()
        {
            string line;
            for (int count = 0; (line = Line()).Length > 0; count++)
            {
                if (count == MaxHeaders)
                    throw new FormatException();
                string[] parts = line.Split(new[] { ':' }, 2);
                headers[parts[0]] = parts[parts.Length - 1].Trim();
            }
        }

        private string Header(string name)
        {
            return headers.ContainsKey(name) ? headers[name] : "";
        }

        private string Line()
        {
            var line = new StringBuilder();
            var next = new byte[1];
            while (line.Length < MaxLine)
            {
                bool ended = stream.Read(next, 0, 1) == 0;
                if (ended && line.Length == 0)
                    throw new EndOfStreamException();
                if (ended || next[0] == '\n')
                    return line.ToString().TrimEnd('\r');
                line.Append((char)next[0]);
            }
            throw new FormatException();
        }
    }
}
