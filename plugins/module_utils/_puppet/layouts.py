# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Where each kind of Puppet package keeps its files."""

from __future__ import annotations

import glob
import os
import re
import sys
from typing import NamedTuple

from .._node import programs
from .._node.files import CONFIG_LIMIT, FileProblem, list_folder, read_file

HOME_PARENTS = ("/home", "/Users")
MAX_HOMES = 100


class Layout(NamedTuple):
    confdir: str
    vardir: str
    ssldir: str
    cadir: str
    rubies: tuple[str, ...]
    # An agent that does not run as root keeps everything under its user's home.
    user_confdir: str
    user_vardir: str
    publicdir: str = "$vardir/public"


# The packages of Puppet 4 to 8 and OpenVox, on Linux and macOS alike.
ALL_IN_ONE = Layout(
    confdir="/etc/puppetlabs/puppet",
    vardir="/opt/puppetlabs/puppet/cache",
    ssldir="$confdir/ssl",
    cadir="/etc/puppetlabs/puppetserver/ca",
    rubies=("/opt/puppetlabs/puppet/bin/ruby", "/opt/puppet/bin/ruby"),
    user_confdir=".puppetlabs/etc/puppet",
    user_vardir=".puppetlabs/opt/puppet/cache",
    publicdir="/opt/puppetlabs/puppet/public",
)
# Debian's and Ubuntu's own packages, from Puppet 6 on, and of OpenVox.
DEBIAN = Layout(
    confdir="/etc/puppet",
    vardir="/var/cache/puppet",
    ssldir="/var/lib/puppet/ssl",
    cadir="/etc/puppet/puppetserver/ca",
    rubies=("/usr/bin/ruby",),
    user_confdir=".puppet/etc",
    user_vardir=".puppet/cache",
    publicdir="/var/cache/puppet/public",
)
PUPPET_3 = Layout(
    confdir="/etc/puppet",
    vardir="/var/lib/puppet",
    ssldir="$confdir/ssl",
    cadir="$ssldir/ca",
    rubies=("/usr/bin/ruby",),
    user_confdir=".puppet",
    user_vardir=".puppet/var",
)
FREEBSD = Layout(
    confdir="/usr/local/etc/puppet",
    vardir="/var/puppet",
    ssldir="/var/puppet/ssl",
    cadir="/var/puppetserver/ca",
    rubies=("/usr/local/bin/ruby",),
    user_confdir=".puppetlabs/etc/puppet",
    user_vardir=".puppetlabs/opt/puppet/cache",
)
LAYOUTS = (ALL_IN_ONE, DEBIAN, PUPPET_3, FREEBSD)

# Puppet's Ruby library shows which package is installed. Configuration folders outlive their package.
LIBRARIES = (
    ("/opt/puppetlabs/puppet/lib/ruby/vendor_ruby", ALL_IN_ONE),
    ("/usr/lib/ruby/vendor_ruby", DEBIAN),
    ("/usr/share/rubygems-integration/all/gems/openvox-[0-9]*/lib", DEBIAN),
    ("/usr/local/lib/ruby/site_ruby/[0-9]*", FREEBSD),
    ("/usr/share/ruby/vendor_ruby", PUPPET_3),
    ("/usr/lib/ruby/site_ruby/1.8", PUPPET_3),
    ("/Library/Ruby/Site", PUPPET_3),
)


class Installation(NamedTuple):
    layout: Layout
    version: str | None
    # The file that gives the version. An upgrade writes it anew.
    version_file: str | None = None


def installations() -> list[Installation]:
    found = []
    for library, layout in LIBRARIES:
        # Ruby built from source has FreeBSD's folders on Linux too, but Puppet there does not.
        if layout is FREEBSD and not sys.platform.startswith("freebsd"):
            continue
        for path in sorted(glob.glob(f"{library}/puppet/version.rb"), reverse=True):
            try:
                source = read_file(path, CONFIG_LIMIT)
            except FileProblem:
                continue
            match = re.search(rb"PUPPETVERSION = ['\"](([0-9]+)\.([0-9]+)[0-9.]*)", source)
            if match:
                release = int(match.group(2)), int(match.group(3))
                found.append(Installation(_as_of(release, layout), match.group(1).decode(), path))
            else:
                found.append(Installation(layout, None))
    return found


def _as_of(release: tuple[int, int], layout: Layout) -> Layout:
    """Distributions have moved Puppet's files over the years, and left its library where it was."""
    if layout is DEBIAN and release < (4, 0):
        return PUPPET_3
    if layout is DEBIAN and release < (6, 0):
        # These have /var/lib/puppet/ssl only through a line in the packaged puppet.conf.
        return DEBIAN._replace(ssldir="$confdir/ssl", cadir="$ssldir/ca")
    # EPEL and Fedora took the vendor's folders with Puppet 6, and returned to their old ones with 7.9.
    if layout is PUPPET_3 and release >= (7, 9):
        return ALL_IN_ONE._replace(confdir=layout.confdir, vardir=layout.vardir, rubies=layout.rubies)
    if layout is PUPPET_3 and release >= (6, 0):
        return ALL_IN_ONE._replace(rubies=layout.rubies)
    return layout


def for_user(layout: Layout, home: str) -> Layout:
    return layout._replace(
        confdir=os.path.join(home, layout.user_confdir),
        vardir=os.path.join(home, layout.user_vardir),
        ssldir="$confdir/ssl",
        publicdir="$vardir/public",
    )


def ruby_of(layout: Layout) -> str | None:
    """The package's own Ruby, or else that of a Puppet which was installed as a gem."""
    for path in layout.rubies:
        if os.access(path, os.X_OK):
            return path
    return programs.find("ruby")


def stray_ssldirs(ssldir: str, *likely: str) -> list[str]:
    return [path for path in ssldirs_with_keys(*likely) if os.path.realpath(path) != os.path.realpath(ssldir)]


def ssldirs_with_keys(*likely: str) -> list[str]:
    """The folders in which some Puppet run has left a key, such as a run without sudo."""
    candidates = set(likely)
    homes = _homes()
    for layout in LAYOUTS:
        candidates.add(layout.ssldir.replace("$confdir", layout.confdir))
        for home in homes:
            candidates.add(os.path.join(home, layout.user_confdir, "ssl"))
    return [path for path in sorted(candidates) if list_folder(f"{path}/private_keys")]


def _homes() -> set[str]:
    homes = {os.path.expanduser("~"), os.path.expanduser("~" + os.environ.get("SUDO_USER", ""))}
    for parent in HOME_PARENTS:
        # Looking into automounted homes would mount them all.
        if not os.path.ismount(parent):
            homes.update(f"{parent}/{name}" for name in list_folder(parent)[:MAX_HOMES])
    return homes
