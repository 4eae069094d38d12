// Copyright (c) 2026, nodecert.enrolment maintainers
// GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

// Read a file without swallowing it whole, and without shutting out an agent that has it open.

using System;
using System.IO;
using System.Linq;
using System.Security.Cryptography;
using ansible_collections.nodecert.enrolment.plugins.module_utils._windows.problems;

#if CORECLR
#pragma warning disable SYSLIB0021
#endif

//TypeAccelerator -Name NodeFile -TypeName NodeFile

namespace ansible_collections.nodecert.enrolment.plugins.module_utils._windows.files
{
    public static class NodeFile
    {
        public const int MiB = 1024 * 1024, ConfigLimit = MiB, PemLimit = MiB, CrlLimit = 64 * MiB;

        public static byte[] Read(string path, int limit)
        {
            try
            {
                if (Directory.Exists(path))
                    throw NotRegular(path);
                using (var stream = new FileStream(path, FileMode.Open, FileAccess.Read, FileShare.ReadWrite | FileShare.Delete))
                {
                    if (stream.Length > limit)
                        throw new FileProblem("too_large", path + " is larger than the limit of " + limit / MiB + " MiB");
                    return new BinaryReader(stream).ReadBytes((int)stream.Length);
                }
            }
            catch (UnauthorizedAccessException)
            {
                throw new FileProblem("unreadable", path + " may not be read by this login");
            }
            catch (IOException error)
            {
                if (error is FileNotFoundException || error is DirectoryNotFoundException)
                    throw new FileProblem("missing", path + " does not exist");
                // Such as a file that a virus scanner holds, which says nothing about its content.
                throw new FileProblem("unreadable", path + " cannot be read: " + error.Message.TrimEnd('.', '\r', '\n'));
            }
            catch (NotSupportedException)
            {
                // The .NET Framework refuses to open pipes and devices.
                throw NotRegular(path);
            }
            catch (ArgumentException)
            {
                throw new FileProblem("not_a_file", path + " is not a valid path");
            }
        }

        /// <summary>The names in a folder, in order. A folder that cannot be listed has none.</summary>
        public static string[] List(string folder)
        {
            try
            {
                return Directory.GetFileSystemEntries(folder).Select(each => Path.GetFileName(each))
                    .OrderBy(name => name, StringComparer.Ordinal).ToArray();
            }
            catch (SystemException)
            {
                return new string[0];
            }
        }

        public static bool Same(byte[] first, byte[] second)
        {
            return Enumerable.SequenceEqual(first, second);
        }

        public static string Sha256(byte[] data)
        {
            // SHA256.Create() throws on an older Windows in FIPS mode.
            using (var algorithm = new SHA256CryptoServiceProvider())
                return BitConverter.ToString(algorithm.ComputeHash(data)).Replace("-", "").ToLowerInvariant();
        }

        private static FileProblem NotRegular(string path)
        {
            return new FileProblem("not_a_file", path + " is not a regular file");
        }
    }
}
