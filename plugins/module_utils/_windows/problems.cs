// Copyright (c) 2026, nodecert.enrolment maintainers
// GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

// The errors that the modules turn into evidence or into a message. PowerShell cannot export a class from a util.

using System;

//TypeAccelerator -Name ClockError -TypeName ClockError
//TypeAccelerator -Name FileProblem -TypeName FileProblem
//TypeAccelerator -Name RepairError -TypeName RepairError

namespace ansible_collections.nodecert.enrolment.plugins.module_utils._windows.problems
{
    public class ClockError : Exception
    {
        public ClockError(string message) : base(message) { }
    }

    /// <summary>The state is missing, unreadable, not_a_file, too_large or damaged.</summary>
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

        /// <summary>A file cannot be written or replaced. The agent's files are as they were.</summary>
        public static RepairError Obstacle(string message) { return new RepairError(message, "rehearsal_failed"); }

        public static RepairError Obstacle(string message, Exception cause)
        {
            return Obstacle(message + ": " + cause.GetBaseException().Message.Trim().TrimEnd('.') + ".");
        }
    }
}
