// Copyright (c) 2026, nodecert.enrolment maintainers
// GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

// The errors that the modules turn into evidence or into a message. PowerShell cannot export a class from a util.

using System;

//TypeAccelerator -Name ClockError -TypeName ClockError
//TypeAccelerator -Name ConfigError -TypeName ConfigError
//TypeAccelerator -Name ConnectionProblem -TypeName ConnectionProblem
//TypeAccelerator -Name DerError -TypeName DerError
//TypeAccelerator -Name FileProblem -TypeName FileProblem
//TypeAccelerator -Name RepairError -TypeName RepairError

namespace ansible_collections.nodecert.enrolment.plugins.module_utils._windows.problems
{
    public class ClockError : Exception
    {
        public ClockError(string message) : base(message) { }
    }

    /// <summary>Puppet would refuse or discard this configuration. The message never quotes a line.</summary>
    public class ConfigError : Exception
    {
        public readonly int? Line;

        public ConfigError(string message, int? line) : base(message) { Line = line; }
    }

    /// <summary>The stages and reasons are those of _node/https.py.</summary>
    public class ConnectionProblem : Exception
    {
        public readonly string Stage, Reason;

        public ConnectionProblem(string stage, string reason, string detail) : base(detail)
        {
            Stage = stage;
            Reason = reason;
        }
    }

    /// <summary>The bytes are not the structure that was expected. The text never quotes them.</summary>
    public class DerError : Exception
    {
        public DerError(string message) : base(message) { }
    }

    /// <summary>The state is missing, unreadable, not_a_file or too_large.</summary>
    public class FileProblem : Exception
    {
        public readonly string State;

        public FileProblem(string state, string message) : base(message) { State = state; }
    }

    /// <summary>A step cannot be taken. With a hold code, nothing has been changed.</summary>
    public class RepairError : Exception
    {
        public readonly string Hold;

        public RepairError(string message) : base(message) { }

        public RepairError(string message, string hold) : base(message) { Hold = hold; }
    }
}
