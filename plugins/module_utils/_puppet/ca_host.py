# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The Puppet CA on this host: its settings, and what only its folder can tell or do."""

from __future__ import annotations

import calendar
import os
import re
import shutil
from contextlib import suppress
from typing import Collection

from .._node import x509
from .._node.files import CONFIG_LIMIT, CRL_LIMIT, PEM_LIMIT, FileProblem, list_folder, read_file
from .settings import ServerSettings, read_config

_PACKAGED_VARDIRS = ("/opt/puppetlabs/server/data/puppetserver", "/var/lib/puppetserver")
# Puppet 7 moved the facts from YAML to JSON.
_CACHES = ("server_data", "yaml")
_INVENTORY_ROW = re.compile(r"^0x([0-9a-fA-F]+) \S+ (\d{4}(?:\D\d\d){5})\S* /CN=(.*?)\s*$", re.MULTILINE)


class CaHost:
    def __init__(self, server: ServerSettings) -> None:
        self._server = server
        self._signed = server.signeddir
        # The server's own certificate is the admin credential, as for `puppetserver ca`.
        self.access = {
            "ca_url": f"https://{server.certname}:{server.port}",
            "ca_bundle": self._in_cadir("ca_crt.pem"),
            "ca_cert": server.hostcert,
            "ca_key": server.hostprivkey,
        }

    @classmethod
    def find(cls, puppet_config: str | None) -> CaHost | None:
        """A variable of all hosts may name a file that this one lacks, so the packaged place is tried too."""
        for path in dict.fromkeys((puppet_config, None)):
            server = read_config(path, {}).server
            if server and os.path.exists(os.path.join(server.cadir, "ca_crt.pem")):
                return cls(server)
        return None

    @property
    def is_writable(self) -> bool:
        return os.access(self._signed, os.W_OK | os.X_OK)

    def signed_names(self) -> list[str]:
        return [name[: -len(".pem")] for name in list_folder(self._signed) if name.endswith(".pem")]

    def rename_record(self, name: str, new_name: str) -> None:
        os.rename(self._record(name), self._record(new_name))

    def add_record(self, name: str, pem: str) -> None:
        """It appears whole, since one empty file makes the CA's listing fail."""
        draft = os.path.join(self._signed, f".{name}.new")
        with open(draft, "w", encoding="ascii") as stream:
            stream.write(pem)
        folder = os.stat(self._signed)
        os.chmod(draft, 0o644)
        if os.geteuid() == 0:
            shutil.chown(draft, folder.st_uid, folder.st_gid)
        os.rename(draft, self._record(name))

    def revocations(self) -> dict[str, int]:
        """Unlike the CRL that is served under enable-infra-crl, this one lists every revocation."""
        return x509.revocation_dates(read_file(self._in_cadir("ca_crl.pem"), CRL_LIMIT))

    def issued_to(self, names: Collection[str]) -> dict[str, dict[str, int]]:
        """By name, the serials in the CA's inventory, each with its end."""
        try:
            text = read_file(self._in_cadir("inventory.txt"), CRL_LIMIT).decode(errors="replace")
            next_serial = int(read_file(self._in_cadir("serial"), CONFIG_LIMIT), 16)
        except (FileProblem, ValueError):
            return {}
        # After a migration, a serial belongs to its last holder, or to one who is yet to come.
        rows = {int(serial, 16): (name, end) for serial, end, name in _INVENTORY_ROW.findall(text)}
        issued: dict[str, dict[str, int]] = {}
        for serial, (name, end) in rows.items():
            if name in names and serial < next_serial:
                issued.setdefault(name, {})[format(serial, "x")] = seconds_of(end)
        return issued

    def fact_caches(self) -> list[str]:
        """Puppet Server has its vardir in a file of its own, where the Ruby master shares the agent's."""
        confdir = self._server.confdir
        vardirs = [self._server.vardir, *_PACKAGED_VARDIRS]
        for folder in (confdir, os.path.dirname(confdir)):
            path = f"{folder}/puppetserver/conf.d/puppetserver.conf"
            vardirs += _values_in(path, r"""^\s*(?:server|master)-var-dir\s*[:=]\s*"?([^"\s]+)""")
        return [f"{vardir}/{cache}/facts" for vardir in dict.fromkeys(vardirs) for cache in _CACHES]

    def puppetdb_urls(self) -> list[str]:
        listed = _values_in(f"{self._server.confdir}/puppetdb.conf", r"^\s*server_urls\s*=(.*)$")
        return [url.strip() for line in listed for url in line.split(",")]

    def _in_cadir(self, name: str) -> str:
        return os.path.join(self._server.cadir, name)

    def _record(self, name: str) -> str:
        return os.path.join(self._signed, f"{name}.pem")


def seconds_of(moment: str) -> int:
    """Read a time in UTC that begins like 2031-12-30T21:35:37."""
    return calendar.timegm(tuple(int(number) for number in re.findall(r"\d+", moment)[:6]))


def _values_in(path: str, pattern: str) -> list[str]:
    with suppress(FileProblem):
        return re.findall(pattern, read_file(path, PEM_LIMIT).decode(errors="replace"), re.MULTILINE)
    return []
