# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Find the agent's configuration and work out the settings that bear on its certificate."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, cast

from .._node.files import CONFIG_LIMIT, FileProblem, list_folder, read_file
from . import daemon, layouts, routes
from .conf import ConfigError, may_differ, parse, release_of
from .layouts import Installation, Layout
from .values import Values

if TYPE_CHECKING:
    from .evidence import Config, Settings

_AS_WRITTEN = (
    "confdir",
    "vardir",
    "ssldir",
    "hostcert",
    "hostprivkey",
    "hostpubkey",
    "localcacert",
    "hostcrl",
    "passfile",
    "csr_attributes",
    "named_curve",
    "environment",
    "ca_fingerprint",
    "agent_catalog_run_lockfile",
    "agent_disabled_lockfile",
    "ssl_lockfile",
)
_PACKAGED_PID_FILES = ("/var/run/puppetlabs/agent.pid", "/var/run/puppet/agent.pid")
_PACKAGED_FOLDERS = ("/var/log/puppetlabs/puppet", "/var/log/puppet", "/var/run/puppetlabs", "/var/run/puppet")
_USUAL_FOLDERS = ("logdir", "rundir", "publicdir", "vardir", "ssldir")
# These name a program, an address or a file that can go or change after a good run.
_OUTSIDE_SETTINGS = ("prerun_command", "postrun_command", "sourceaddress", "route_file")
# For an agent whose library is in no known place, such as a gem.
_UNRECOGNISED = [Installation(layouts.ALL_IN_ONE, None), Installation(layouts.PUPPET_3, None)]


class ServerSettings(NamedTuple):
    """puppet.conf as a Puppet Server on this host reads it: [server], [master] and [main], but not [agent]."""

    certname: str
    hostcert: str
    hostprivkey: str
    cadir: str
    signeddir: str
    vardir: str
    confdir: str
    port: int


class AgentConfig:
    """Only the evidence may leave the node, since the proxy and the command line can hold a password."""

    def __init__(self, evidence: Config, proxy: routes.Proxy | None = None, exceptions: Sequence[str] = ()) -> None:
        self.evidence = evidence
        # Whether there is a puppet.conf that can be read, or none is needed.
        self.was_read = False
        # How the agent's library is started, as settings.rb takes it.
        self.launch: dict[str, dict[str, str]] = {"command_line": {}, "defaults": {}}
        # Where the agent may have left the summary of its last run, and the files that such a run vouches for.
        self.summary_files: list[str] = []
        self.inputs: list[str] = []
        self.folders: list[str] = []
        self.pid_files: list[str] = list(_PACKAGED_PID_FILES)
        self.ciphers: str | None = None
        self.has_server_list = False
        # Whether only the agent's library can tell what it makes of these settings today.
        self.is_in_doubt = True
        self.server_values: Values | None = None
        self._proxy = proxy
        self._exceptions = list(exceptions)

    @property
    def server(self) -> ServerSettings | None:
        """None if a server could not read the file. Worked out on demand, since a default certname needs DNS."""
        if self.server_values is None:
            return None
        return _server_settings(self.server_values, self.evidence["settings"]["cadir"])

    def proxy(self, host: str, port: int) -> routes.Proxy | None:
        return None if routes.is_excepted(host, port, self._exceptions) else self._proxy


def read_config(path: str | None, overrides: Mapping[str, object]) -> AgentConfig:
    """Read the puppet.conf at path, or else the installed agent's. Overrides stand for the agent's command line."""
    given = {name: _as_argument(value) for name, value in overrides.items() if value is not None}
    config = _find(path, given)
    # Without a word from the operator, the running agent says which configuration is in use.
    is_named = bool(path) or "config" in given or "confdir" in given
    flags = daemon.flags(config.evidence["searched"][0] if is_named else None)
    if flags:
        unflagged = config.evidence.get("settings", {}).get("ssldir")
        config = _find(path, {**flags, **given})
        if unflagged and config.evidence["state"] == "ok":
            strays = layouts.stray_ssldirs(config.evidence["settings"]["ssldir"], unflagged)
            config.evidence["stray_ssldirs"] = sorted({*config.evidence["stray_ssldirs"], *strays})
    config.evidence["is_running"] = flags is not None
    return config


def _find(path: str | None, command_line: Mapping[str, str]) -> AgentConfig:
    path = path or command_line.get("config")
    if path:
        return _read_named(os.path.abspath(os.path.expanduser(path)), command_line, required=True)
    if "confdir" in command_line:
        confdir = os.path.abspath(os.path.expanduser(command_line["confdir"]))
        return _read_named(f"{confdir}/puppet.conf", command_line, required=not os.path.isdir(confdir))
    return _discover(command_line)


def _as_argument(value: object) -> str:
    if isinstance(value, (list, tuple)):
        return ",".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _read_named(path: str, command_line: Mapping[str, str], *, required: bool) -> AgentConfig:
    confdir = os.path.dirname(path)
    installed = layouts.installations() or _UNRECOGNISED
    matching = [found for found in installed if found.layout.confdir == confdir]
    installation = (matching or installed)[0]
    layout = installation.layout
    if confdir.endswith("/" + layout.user_confdir):
        layout = layouts.for_user(layout, confdir[: -len(layout.user_confdir)])
    elif confdir != layout.confdir and _is_own(path):
        layout = layouts.for_user(layout, os.path.expanduser("~"))
    relocated = installation._replace(layout=layout._replace(confdir=confdir))
    config = _read(path, relocated, command_line, [path], required)
    config.launch["command_line"]["config"] = path
    config.launch["defaults"]["confdir"] = confdir
    if layout != installation.layout:
        config.launch["defaults"].update(vardir=layout.vardir, ssldir=layout.ssldir, publicdir=layout.publicdir)
    return config


def _discover(command_line: Mapping[str, str]) -> AgentConfig:
    installed = layouts.installations()
    candidates = installed + _UNRECOGNISED
    personal = []
    if os.geteuid() != 0:
        home = os.path.expanduser("~")
        personal = [found._replace(layout=layouts.for_user(found.layout, home)) for found in candidates]
    searched = list(dict.fromkeys(_conf_path(found.layout) for found in candidates + personal))

    system = _system_installation(installed)
    config = None
    if system:
        config = _read(_conf_path(system.layout), system, command_line, searched, False)
    # A login's own identity counts only where the system's agent has none: else it is left from a run without sudo.
    if config is None or _never_ran(config):
        for found in personal:
            if os.path.exists(_conf_path(found.layout)):
                return _read(_conf_path(found.layout), found, command_line, searched, True)
    if system and config and os.geteuid() != 0:
        # The library would turn to this login's own folders.
        config.launch["command_line"]["config"] = _conf_path(system.layout)
        config.launch["defaults"] = {name: getattr(system.layout, name) for name in ("confdir", "vardir", "ssldir")}
    return config or AgentConfig(_evidence("not_found", None, searched))


def _system_installation(installed: Sequence[Installation]) -> Installation | None:
    """The first that has a puppet.conf. An installed agent also works without one."""
    for installation in installed or _UNRECOGNISED:
        if _may_exist(_conf_path(installation.layout)):
            return installation
    return installed[0] if installed else None


def _conf_path(layout: Layout) -> str:
    return f"{layout.confdir}/puppet.conf"


def _may_exist(path: str) -> bool:
    return os.path.lexists(path) or _is_closed(path)


def _is_closed(path: str) -> bool:
    try:
        os.stat(path)
    except (OSError, ValueError) as error:
        return isinstance(error, PermissionError)
    return not os.access(path, os.R_OK)


def _is_own(path: str) -> bool:
    return os.geteuid() != 0 and os.path.exists(path) and os.stat(path).st_uid == os.geteuid()


def _never_ran(config: AgentConfig) -> bool:
    return config.evidence["state"] == "ok" and not _may_exist(config.evidence["settings"]["hostprivkey"])


def _evidence(state: str, path: str | None, searched: list[str], problem: str | None = None) -> Config:
    evidence: Config = {"state": state, "path": path, "searched": searched, "problem": problem, "line": None}
    return {**evidence, "ruby": None, "version": None, "ca_routes": [], "server_routes": [], "stray_ssldirs": []}


def _read(
    path: str, installation: Installation, command_line: Mapping[str, str], searched: list[str], required: bool
) -> AgentConfig:
    found_at: str | None = path
    try:
        data = read_file(path, CONFIG_LIMIT)
    except FileProblem as problem:
        if problem.state != "missing":
            state = "unreadable" if problem.state == "unreadable" else "invalid"
            return AgentConfig(_evidence(state, path, searched, str(problem)))
        if required:
            return AgentConfig(_evidence("not_found", None, searched, str(problem)))
        data, found_at = b"", None
    evidence = _evidence("ok", found_at, searched)
    evidence.update({"ruby": layouts.ruby_of(installation.layout), "version": installation.version})
    try:
        config = _interpret(data, installation, command_line, evidence)
    except ConfigError as error:
        config = AgentConfig({**evidence, "state": "invalid", "path": path, "problem": str(error)})
    config.was_read = config.evidence["state"] != "unreadable"
    config.launch["command_line"] = dict(command_line)
    config.inputs += [path, *filter(None, [installation.version_file])]
    return config


def _interpret(data: bytes, installation: Installation, command_line: Mapping[str, str], found: Config) -> AgentConfig:
    layout, version = installation.layout, installation.version
    sections = parse(data)
    values = Values([command_line, sections.get("agent", {}), sections["main"]], layout)
    settings = _settings(values, version)
    server_sections = [command_line, sections.get("server", {}), sections.get("master", {}), sections["main"]]
    of_server = Values(server_sections, layout)
    settings["cadir"] = _cadir(of_server, fallback=f"{settings['ssldir']}/ca")
    if _is_closed(settings["hostprivkey"]):
        problem = f"{settings['hostprivkey']} may not be read by this login"
        return AgentConfig({**found, "state": "unreadable", "problem": problem})
    evidence: Config = {
        **found,
        "settings": settings,
        "ca_routes": routes.ca_routes(values),
        "server_routes": routes.server_routes(values),
        "written_paths": _written_paths(values, version),
        "stray_ssldirs": layouts.stray_ssldirs(settings["ssldir"], settings["confdir"] + "/ssl"),
    }
    config = AgentConfig(evidence, routes.configured_proxy(values), routes.proxy_exceptions(values))
    config.server_values = of_server
    config.pid_files.insert(0, values.text("pidfile"))
    config.has_server_list = bool(values.words("server_list"))
    config.inputs = [f"{settings['confdir']}/routes.yaml"]
    config.ciphers = values.text("ciphers") if values.is_set("ciphers") else None
    # Puppet 7 moved the summary from the state folder to the public one.
    config.summary_files = [values.text("lastrunfile"), values.text("publicdir") + "/last_run_summary.yaml"]
    config.folders = _folders(values)
    config.is_in_doubt = (
        not (config.folders and evidence["server_routes"])
        or any(map(values.is_set, _OUTSIDE_SETTINGS))
        or may_differ(data, sections, version)
    )
    return config


def _settings(values: Values, version: str | None) -> Settings:
    # Printable ASCII without capitals. A slash would lead out of the agent's folders.
    certname = values.matching("certname", r"[ -.0-@\[-~]+")
    revocation = values.matching("certificate_revocation", "chain|true|leaf|false")
    # Agents renew their own certificates from Puppet 8.2 on.
    renewal_interval = 0
    if release_of(version) >= (8, 2):
        renewal_interval = values.seconds("hostcert_renewal_interval")
    return {
        **cast("Settings", {name: values.text(name) for name in _AS_WRITTEN}),
        "certname": certname,
        # The agent saves its request here whatever the hostcsr setting says.
        "hostcsr": os.path.join(values.text("requestdir"), f"{certname}.pem"),
        "dns_alt_names": values.words("dns_alt_names"),
        "certificate_revocation": "chain" if revocation == "true" else revocation,
        "key_type": values.matching("key_type", "rsa|ec"),
        "keylength": values.number("keylength"),
        "node_name": values.text("node_name_value"),
        "runinterval": values.seconds("runinterval"),
        "hostcert_renewal_interval": renewal_interval,
        "explicit": [name for name in ("certname", "key_type", "keylength", "named_curve") if values.is_set(name)],
    }


def _written_paths(values: Values, version: str | None) -> list[str]:
    """The files that a run writes with the default settings. Where one cannot be written, the agent is asked."""
    names = ["agent_catalog_run_lockfile", "statefile"]
    if release_of(version) >= (6, 5):
        names.insert(0, "ssl_lockfile")
    catalog = f"{values.text('client_datadir')}/catalog/{values.text('node_name_value')}.json"
    return [*map(values.text, names), catalog]


def _folders(values: Values) -> list[str]:
    """The folders that each run makes or gives their modes. None are known if one has lost its parent."""
    try:
        chosen = {name: values.text(name) for name in values.given() if name.endswith("dir")}
    except ConfigError:
        return []
    if not all(os.path.isdir(os.path.dirname(path.rstrip("/"))) for path in chosen.values()):
        return []
    folders = [*map(values.text, _USUAL_FOLDERS), *_PACKAGED_FOLDERS]
    for parent in map(values.text, ("vardir", "ssldir")):
        folders += [f"{parent}/{name}" for name in list_folder(parent)]
    # These two have no mode, and are often read-only.
    return folders + [
        path for name, path in chosen.items() if name not in ("confdir", "codedir") or not os.path.exists(path)
    ]


def _server_settings(values: Values, cadir: str) -> ServerSettings | None:
    try:
        return ServerSettings(
            certname=values.text("certname"),
            hostcert=values.text("hostcert"),
            hostprivkey=values.text("hostprivkey"),
            cadir=cadir,
            signeddir=values.text("signeddir") if values.is_set("signeddir") else f"{cadir}/signed",
            vardir=values.text("vardir"),
            confdir=values.text("confdir"),
            port=routes.server_port(values),
        )
    except ConfigError:
        return None


def _cadir(server: Values, *, fallback: str) -> str:
    """Where a CA on this host would be. A fault in the server's sections does not stop the agent."""
    try:
        inside_ssldir = f"{server.text('ssldir')}/ca"
        if not server.is_set("cadir") and os.path.exists(inside_ssldir):
            return os.path.realpath(inside_ssldir) if os.path.islink(inside_ssldir) else inside_ssldir
        return server.text("cadir")
    except ConfigError:
        return fallback
