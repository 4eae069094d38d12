// Copyright (c) 2026, nodecert.enrolment maintainers
// GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

// Values as JSON knows them.

using System;
using System.Collections;
using System.Linq;
using System.Management.Automation;

//TypeAccelerator -Name Plain -TypeName Plain

namespace ansible_collections.nodecert.enrolment.plugins.module_utils._windows.plain
{
    public static class Plain
    {
        public static readonly DateTime Epoch = new DateTime(1970, 1, 1, 0, 0, 0, DateTimeKind.Utc);

        /// <summary>This machine's clock, in seconds since 1970.</summary>
        public static double Now()
        {
            return (DateTime.UtcNow - Epoch).TotalSeconds;
        }

        /// <summary>What ConvertFrom-Json gave, with hashtables for its objects. 5.1 has no -AsHashtable.</summary>
        public static object AsHashtables(object value)
        {
            var wrapped = value as PSObject;
            if (wrapped != null && wrapped.BaseObject is PSCustomObject)
                return new Hashtable(wrapped.Properties.ToDictionary(each => each.Name, each => AsHashtables(each.Value)));
            value = wrapped != null ? wrapped.BaseObject : value;
            return value is IList ? ((IList)value).Cast<object>().Select(AsHashtables).ToArray() : value;
        }

        /// <summary>Windows PowerShell writes a list that has passed through a pipeline as {"value": ..., "Count": ...}.</summary>
        public static object Unwrap(object value)
        {
            value = value is PSObject ? ((PSObject)value).BaseObject : value;
            // What a command gives when it gives nothing. Windows PowerShell writes it as {}.
            if (value is PSCustomObject)
                return null;
            var mapping = value as IDictionary;
            if (mapping != null)
                return mapping.Keys.Cast<object>().ToDictionary(key => key.ToString(), key => Unwrap(mapping[key]));
            return value is IList ? ((IList)value).Cast<object>().Select(Unwrap).ToList() : value;
        }
    }
}
