# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Find the agent's configuration and work out the settings that bear on its certificate."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .._node.files import CONFIG_LIMIT, FileProblem, read_file
from . import daemon, layouts, routes, writing
from .conf import ConfigError, Entry, grammar_of, parse, release_of
from .layouts import Installation, Layout
from .values import Values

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
_USUAL_FOLDERS = (
    "logdir",
    "rundir",
    "publicdir",
    "certdir",
    "requestdir",
    "privatekeydir",
    "publickeydir",
    "privatedir",
)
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

    def __init__(
        self, evidence: dict[str, Any], proxy: routes.Proxy | None = None, exceptions: Sequence[str] = ()
    ) -> None:
        self.evidence = evidence
        # How the agent's library is started, as settings.rb takes it.
        self.launch: dict[str, dict[str, str]] = {"command_line": {}, "defaults": {}}
        # Where the agent may have left the summary of its last run, and the files that such a run vouches for.
        self.summary_files: list[str] = []
        self.inputs: list[str] = []
        self.pid_files: list[str] = []
        self.ciphers: str | None = None
        self.has_server_list = False
        # Whether the machine may have changed in a way that only the agent's library can judge.
        self.is_in_doubt = False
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


def _find(path: str | None, given: Mapping[str, str]) -> AgentConfig:
    command_line = {name: Entry(value) for name, value in given.items()}
    path = path or given.get("config")
    if path:
        return _read_named(os.path.abspath(os.path.expanduser(path)), command_line, required=True)
    if "confdir" in given:
        confdir = os.path.abspath(os.path.expanduser(given["confdir"]))
        return _read_named(f"{confdir}/puppet.conf", command_line, required=not os.path.isdir(confdir))
    return _discover(command_line)


def _as_argument(value: object) -> str:
    if isinstance(value, (list, tuple)):
        return ",".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _read_named(path: str, command_line: Mapping[str, Entry], *, required: bool) -> AgentConfig:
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


def _discover(command_line: Mapping[str, Entry]) -> AgentConfig:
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


def _evidence(state: str, path: str | None, searched: list[str], **fields: object) -> dict[str, Any]:
    blank: dict[str, Any] = dict.fromkeys(("problem", "line", "ruby", "version"))
    blank.update(ca_routes=[], server_routes=[], stray_ssldirs=[])
    return {"state": state, "path": path, "searched": searched, **blank, **fields}


def _read(
    path: str, installation: Installation, command_line: Mapping[str, Entry], searched: list[str], required: bool
) -> AgentConfig:
    found_at: str | None = path
    try:
        data = read_file(path, CONFIG_LIMIT)
    except FileProblem as problem:
        if problem.state != "missing":
            state = "unreadable" if problem.state == "unreadable" else "invalid"
            return AgentConfig(_evidence(state, path, searched, problem=str(problem)))
        if required:
            return AgentConfig(_evidence("not_found", None, searched, problem=str(problem)))
        data, found_at = b"", None
    known = {"ruby": layouts.ruby_of(installation.layout), "version": installation.version}
    try:
        config = _interpret(data, installation, command_line, _evidence("ok", found_at, searched, **known))
    except ConfigError as error:
        config = AgentConfig(_evidence("invalid", path, searched, problem=str(error), line=error.line, **known))
    config.launch["command_line"] = {name: entry.value for name, entry in command_line.items()}
    config.inputs += [path, *filter(None, [installation.version_file])]
    return config


def _interpret(
    data: bytes, installation: Installation, command_line: Mapping[str, Entry], evidence: dict[str, Any]
) -> AgentConfig:
    layout, version = installation.layout, installation.version
    sections = parse(data, grammar_of(version or layout.usual_version))
    values = Values([command_line, sections.get("agent", {}), sections["main"]], layout)
    settings = _settings(values, version)
    server_sections = [command_line, sections.get("server", {}), sections.get("master", {}), sections["main"]]
    of_server = Values(server_sections, layout)
    settings["cadir"] = _cadir(of_server, fallback=f"{settings['ssldir']}/ca")
    if _is_closed(settings["hostprivkey"]):
        problem = f"{settings['hostprivkey']} may not be read by this login"
        return AgentConfig({**evidence, "state": "unreadable", "problem": problem})
    evidence.update(
        settings=settings,
        ca_routes=routes.ca_routes(values),
        server_routes=routes.server_routes(values),
        written_paths=_written_paths(values, version),
        stray_ssldirs=layouts.stray_ssldirs(settings["ssldir"], settings["confdir"] + "/ssl"),
    )
    config = AgentConfig(evidence, routes.configured_proxy(values), routes.proxy_exceptions(values))
    config.server_values = of_server
    config.pid_files = [values.text("pidfile"), *_PACKAGED_PID_FILES]
    config.has_server_list = bool(values.words("server_list"))
    config.inputs = [f"{settings['confdir']}/routes.yaml"]
    config.is_in_doubt = not values.given().isdisjoint(_OUTSIDE_SETTINGS) or _may_lack_a_folder(values)
    ciphers = values.entry("ciphers")
    config.ciphers = ciphers.value if ciphers else None
    # Puppet 7 moved the summary from the state folder to the public one.
    config.summary_files = [values.text("lastrunfile"), values.text("publicdir") + "/last_run_summary.yaml"]
    return config


def _settings(values: Values, version: str | None) -> dict[str, Any]:
    certname = values.text("certname")
    if certname != certname.lower():
        raise values.error("certname", "must be lower case")
    if not re.fullmatch(r"[ -.0-~]+", certname):
        raise values.error("certname", "must be printable ASCII without a slash, and not empty")
    revocation = values.choice("certificate_revocation", "chain", "true", "leaf", "false")
    # Agents renew their own certificates from Puppet 8.2 on.
    renewal_interval = 0
    if release_of(version) >= (8, 2):
        renewal_interval = values.seconds("hostcert_renewal_interval")
    return {
        "certname": certname,
        **{name: values.text(name) for name in _AS_WRITTEN},
        # The agent saves its request here whatever the hostcsr setting says.
        "hostcsr": os.path.join(values.text("requestdir"), f"{certname}.pem"),
        "dns_alt_names": values.words("dns_alt_names"),
        "certificate_revocation": "chain" if revocation == "true" else revocation,
        "key_type": values.choice("key_type", "rsa", "ec"),
        "keylength": values.number("keylength"),
        "node_name": values.text("node_name_value"),
        "runinterval": values.seconds("runinterval"),
        "hostcert_renewal_interval": renewal_interval,
        "explicit": [name for name in ("certname", "key_type", "keylength", "named_curve") if values.entry(name)],
    }


def _written_paths(values: Values, version: str | None) -> list[str]:
    """The files that a run writes with the default settings. Where one cannot be written, the agent is asked."""
    names = ["agent_catalog_run_lockfile", "statefile"]
    if release_of(version) >= (6, 5):
        names.insert(0, "ssl_lockfile")
    catalog = f"{values.text('client_datadir')}/catalog/{values.text('node_name_value')}.json"
    return [*map(values.text, names), catalog]


def _may_lack_a_folder(values: Values) -> bool:
    """A run makes its folders, but not behind a dead link, and not their parents."""
    try:
        chosen = [values.text(name) for name in values.given() if name.endswith("dir")]
        usual = [*map(values.text, _USUAL_FOLDERS), *_PACKAGED_FOLDERS]
    except ConfigError:
        return True
    if not all(os.path.isdir(os.path.dirname(path.rstrip("/"))) for path in chosen):
        return True
    return any(map(writing.dead_link, (*chosen, *usual)))


def _server_settings(values: Values, cadir: str) -> ServerSettings | None:
    try:
        return ServerSettings(
            certname=values.text("certname"),
            hostcert=values.text("hostcert"),
            hostprivkey=values.text("hostprivkey"),
            cadir=cadir,
            signeddir=values.text("signeddir") if values.entry("signeddir") else f"{cadir}/signed",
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
        if not server.entry("cadir") and os.path.exists(inside_ssldir):
            return os.path.realpath(inside_ssldir) if os.path.islink(inside_ssldir) else inside_ssldir
        return server.text("cadir")
    except ConfigError:
        return fallback
