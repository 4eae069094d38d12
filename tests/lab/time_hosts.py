# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Lab nodes with a real time service, its packaged configuration, and a stand-in for systemctl.

None can touch the machine's clock: the sandbox has no CAP_SYS_TIME. Each has its own /etc, /run and /var, and knows
only the servers at 192.0.2.0/24, which are addresses of the sandbox itself.
"""

from __future__ import annotations

import functools
import os
import re
import shlex
import subprocess
from pathlib import Path
from typing import Self

from .playbooks import ROOT
from .processes import Daemon, LabError, wait_until
from .puppet.node import Node

TOOLS = Path(os.environ.get("NODECERT_TIME_TOOLS", ROOT / ".tools"))
CHRONY, NTPSEC, TIMESYNCD = TOOLS / "chrony", TOOLS / "ntpsec", TOOLS / "timesyncd"
SILENT_SERVER = "192.0.2.99"
_OWN_ADDRESS = "198.51.100.1"
UNITS = {"chrony": "chrony.service", "ntpd": "ntpsec.service", "timesyncd": "systemd-timesyncd.service"}
CONFIGS = {
    "chrony": "/etc/chrony/chrony.conf",
    "ntpd": "/etc/ntpsec/ntp.conf",
    "timesyncd": "/etc/systemd/timesyncd.conf",
}

ENTER = """set -e
mount -t tmpfs tmpfs "$1"
mkdir "$1/upper" "$1/work"
mount -t overlay overlay -o "lowerdir=/etc,upperdir=$1/upper,workdir=$1/work" /etc
rm -rf /etc/chrony /etc/chrony.conf /etc/ntpsec /etc/ntp.conf /etc/systemd/timesyncd.conf*
for folder in /run /var/lib /var/log; do mount -t tmpfs -o mode=755 tmpfs $folder; done
mkdir -p /etc/chrony/conf.d /etc/ntpsec /etc/systemd /run/dbus /run/systemd/system /run/systemd/netif /run/timesyncd
install -d -o nobody /run/systemd/timesync
echo ready
exec sleep infinity
"""
SYSTEMCTL = """#!/bin/bash
PATH=/usr/bin:/bin
is_active() {{ [ -e /run/unit.pid ] && kill -0 "$(</run/unit.pid)" 2>/dev/null; }}
stop() {{ is_active && kill "$(</run/unit.pid)"; while is_active; do sleep 0.1; done; }}
case $1 in
show)
    echo Id={unit}
    echo LoadState=loaded
    is_active && echo ActiveState=active || echo ActiveState=inactive
    [ -e /run/unit.enabled ] && echo UnitFileState=enabled || echo UnitFileState=disabled;;
is-active) is_active;;
enable) touch /run/unit.enabled;;
disable) rm /run/unit.enabled;;
stop) stop;;
restart)
    stop
    env -i PATH=$PATH setsid {daemon} </dev/null >>{log} 2>&1 &
    echo $! >/run/unit.pid;;
*) exit 1;;
esac
"""
# `timedatectl status` needs systemd itself, and the kernel's flag, which no service here may set.
TIMEDATECTL = """#!/bin/bash
real() {{ /usr/bin/env -i LD_LIBRARY_PATH={libraries} {program} "$@"; }}
[ "$1" = status ] || {{ real "$@"; exit; }}
{systemctl} is-active && echo "NTP service: active" || echo "NTP service: inactive"
[[ $(real timesync-status 2>&1) =~ Packet\\ count:\\ [1-9] ]] && flag=yes || flag=no
echo "System clock synchronized: $flag"
"""
BUS = """<busconfig><listen>unix:path=/run/dbus/system_bus_socket</listen><policy context="default">
<allow user="*"/><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy></busconfig>
"""


@functools.cache
def add_server_addresses() -> None:
    """ntpd follows no server on 127.0.0.0/8, and none at an address that it listens on itself."""
    commands = (
        "link add time0 type veth peer name time1",
        f"address add {_OWN_ADDRESS}/24 dev time0",
        "link set time0 up",
        "link set time1 up",
        f"route add local 192.0.2.0/24 dev lo src {_OWN_ADDRESS}",
    )
    subprocess.run(["ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


class TimeHost:
    """Gives `node` the service, with `server` in place of the package's pools. A context manager.

    Only one ntpd can run at a time, since each takes port 123.
    """

    def __init__(self, node: Node, service: str, *, server: str = SILENT_SERVER, running: bool = True) -> None:
        self.node, self.service = node, service
        self._server, self._starts = server, running
        self._bus: Daemon | None = None

    def __enter__(self) -> Self:
        if not all(folder.exists() for folder in (CHRONY, NTPSEC, TIMESYNCD)):
            raise LabError("The time services are not unpacked. Run `make test-setup`.")
        layers = self.node.folder / "layers"
        layers.mkdir()
        log = self.node.folder / "namespace.log"
        self._holder = Daemon(["unshare", "--mount", "sh", "-c", ENTER, "sh", layers], log=log)
        self._holder.await_ready(lambda: "ready" in log.read_text(), what="the node's mounts")
        self._enter = ["/usr/bin/nsenter", "--mount", "--target", str(self._holder.process.pid)]
        daemon = getattr(self, f"_install_{self.service}")()
        log = self.node.folder / "time-service.log"
        self._script("systemctl", SYSTEMCTL.format(unit=UNITS[self.service], daemon=daemon, log=log))
        inner = self.node.interpreter.rename(self.node.bin / "python3-outside")
        self._script("python3", f'#!/bin/sh\nexec {shlex.join(self._enter)} {inner} "$@"\n')
        if self._starts:
            self.run("systemctl", "enable")
            self.run("systemctl", "restart")
            wait_until(self._answers, what=self.service)
        return self

    def __exit__(self, *details: object) -> None:
        self.run("systemctl", "stop")
        if self._bus:
            self._bus.stop()
        self._holder.stop()

    def run(self, program: str, *arguments: str) -> str:
        """Run one of the node's own programs, such as chronyc."""
        command = [*self._enter, str(self.node.bin / program), *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=False).stdout

    def path(self, name: str) -> Path:
        """Where a file of the node can be reached from outside."""
        return Path(f"/proc/{self._holder.process.pid}/root{name}")

    @property
    def settings(self) -> dict[str, str]:
        """The service's files, and whether it runs and is enabled."""
        main = self.path(CONFIGS[self.service])
        files = [main, *main.parent.glob("conf.d/*"), *main.parent.glob(f"{main.name}.d/*")]
        return {"unit": self.run("systemctl", "show"), **{file.name: file.read_text() for file in files}}

    def _answers(self) -> bool:
        questions = {
            "chrony": ("chronyc", "-n", "sources"),
            "ntpd": ("ntpq", "-pn"),
            "timesyncd": ("timedatectl", "timesync-status"),
        }
        return self._server in self.run(*questions[self.service])

    def _install_chrony(self) -> str:
        self._configure(CHRONY / "usr/share/chrony/chrony.conf", "port 0", "cmdport 0")
        (self.node.bin / "chronyc").symlink_to(CHRONY / "usr/bin/chronyc")
        return f"{CHRONY}/usr/sbin/chronyd -x -d -4 -u root"

    def _install_ntpd(self) -> str:
        # The time servers have port 123 at their own addresses.
        interfaces = ("interface ignore wildcard", f"interface listen {_OWN_ADDRESS}")
        self._configure(NTPSEC / "etc/ntpsec/ntp.conf", "disable ntp kernel", *interfaces)
        libraries = next(NTPSEC.glob("usr/lib/*/ntp"))
        places = f"PYTHONPATH={NTPSEC}/usr/lib/python3/dist-packages LD_LIBRARY_PATH={libraries}"
        self._script(
            "ntpq", f'#!/bin/sh\nexec /usr/bin/env -i {places} /usr/bin/python3 -B {NTPSEC}/usr/bin/ntpq "$@"\n'
        )
        return f"{NTPSEC}/usr/sbin/ntpd -n -g -c {CONFIGS['ntpd']}"

    def _install_timesyncd(self) -> str:
        self.path(CONFIGS["timesyncd"]).write_text(f"[Time]\nNTP={self._server}\nFallbackNTP=\n")
        self.path("/run/dbus/bus.conf").write_text(BUS)
        bus = [*self._enter, "dbus-daemon", "--nofork", "--config-file=/run/dbus/bus.conf"]
        self._bus = Daemon(bus, log=self.node.folder / "bus.log")
        self._bus.await_ready(self.path("/run/dbus/system_bus_socket").exists, what="dbus-daemon")
        # Its unprivileged account may not be let into the checkout.
        subprocess.run([*self._enter, "mount", "--bind", TIMESYNCD, "/run/timesyncd"], check=True)
        own = Path("/run/timesyncd")
        libraries = own / next(TIMESYNCD.glob("usr/lib/*/systemd")).relative_to(TIMESYNCD)
        programs = {"program": own / "usr/bin/timedatectl", "systemctl": self.node.bin / "systemctl"}
        self._script("timedatectl", TIMEDATECTL.format(libraries=libraries, **programs))
        nobody = "setpriv --reuid nobody --regid nogroup --clear-groups"
        return f"{nobody} env LD_LIBRARY_PATH={libraries} {own}/lib/systemd/systemd-timesyncd"

    def _configure(self, packaged: Path, *lines: str) -> None:
        kept = re.sub(r"(?m)^(pool|rtcsync)\b.*\n", "", packaged.read_text())
        own = [*lines, f"server {self._server} iburst"]
        self.path(CONFIGS[self.service]).write_text(kept + "\n".join(own))

    def _script(self, name: str, text: str) -> None:
        (self.node.bin / name).write_text(text)
        (self.node.bin / name).chmod(0o755)
