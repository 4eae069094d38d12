# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The three ways to restart a component. In none is there a moment after which it would stay off."""

from __future__ import annotations

import json
import os
import re
import shlex
import time
from contextlib import closing, suppress
from typing import Protocol, Sequence

from .._kubelet.documents import section
from .._node import plain_yaml, programs
from .._node.folders import HIDDEN, Folder, Obstacle, RepairError
from .components import API_SERVER, Component
from .kubeadm import find_program

ANNOTATION = "nodecert.enrolment/restarted-at"
# An API server would wait a minute for its watches to end, and take no new request meanwhile.
_API_SERVER_GRACE_SECONDS = 2
_GRACE_SECONDS = 5
_DURATION = re.compile(r"(\d+(?:\.\d+)?)(m(?!s)|s)")
_CONTAINER_ID = re.compile(r"^[0-9a-f]{32,}$", re.MULTILINE)
# The kubelet ignores a name with a leading dot. It is always the same, so a later run clears it after a cut.
_STAGED = f"{HIDDEN}manifest"
INSTALL_CRICTL = "Install crictl, or set nodecert_control_plane_restart_command"


class Way(Protocol):
    def check(self, components: Sequence[Component]) -> None:
        """Raise RepairError if `restart` is sure to fail. Change nothing."""

    def restart(self, components: Sequence[Component]) -> None:
        """The new processes may start only later. Raises RepairError."""


class ByCommand:
    def __init__(self, command: str, *, wait: float) -> None:
        # A command that does not name its argument gets it at its end.
        names_it = any(mark in command for mark in ("$1", "${1", "$@", "$*"))
        self._script, self._wait = command.rstrip() + ("" if names_it else ' "$1"'), wait

    def check(self, components: Sequence[Component]) -> None:
        """The operator's command cannot be tried."""

    def restart(self, components: Sequence[Component]) -> None:
        for component in components:
            output = programs.run_command(f"set -- {shlex.quote(component.name)}\n{self._script}", timeout=self._wait)
            if not output.succeeded:
                raise RepairError(f"nodecert_control_plane_restart_command for {component.name} {output.summary}.")


class ByRuntime:
    """crictl stops the container, and the kubelet starts a new one."""

    def __init__(self, endpoint: str, node: str, *, timeout: float) -> None:
        self._endpoint, self._node, self._timeout = endpoint, node, timeout

    def check(self, components: Sequence[Component]) -> None:
        for component in components:
            processes = component.processes()
            # One that keeps exiting may end between the two looks.
            if not self._containers(component) and processes & component.processes():
                pod = f"{component.namespace}/{component.pod}-{self._node}"
                message = f"{component.name} runs, but {self._endpoint} has no such container in the pod {pod}."
                raise Obstacle(f"{message} Set nodecert_control_plane_restart_command.")

    def restart(self, components: Sequence[Component]) -> None:
        for component in components:
            grace = _grace_of(component)
            for container in self._containers(component):
                self._crictl("stop", f"--timeout={grace}", container, grace=grace)

    def _containers(self, component: Component) -> list[str]:
        """Any pod may have a container that is called etcd."""
        labels = {
            "pod.namespace": component.namespace,
            "pod.name": f"{component.pod}-{self._node}",
            "container.name": component.name,
        }
        filters = [f"--label=io.kubernetes.{name}={value}" for name, value in labels.items()]
        return _CONTAINER_ID.findall(self._crictl("ps", "--quiet", *filters))

    def _crictl(self, *arguments: str, grace: int = 0) -> str:
        # /etc/crictl.yaml is often missing, or names a runtime that the kubelet no longer uses.
        options = [f"--runtime-endpoint={self._endpoint}", f"--image-endpoint={self._endpoint}"]
        options.append(f"--timeout={self._timeout:g}s")
        program = find_program("crictl") or "crictl"
        output = programs.run(program, *options, *arguments, timeout=3 * self._timeout + grace)
        if not output.succeeded:
            said = output.text.strip().rpartition("\n")[2][-400:] or "it said nothing"
            raise Obstacle(f"`crictl {arguments[0]}` failed at {self._endpoint}: {said}.")
        return output.text


def _grace_of(component: Component) -> int:
    """An API server may be set to go on serving until its load balancer has noticed."""
    delay = component.flags.get("shutdown-delay-duration", "")
    seconds = sum(float(number) * {"m": 60, "s": 1}[unit] for number, unit in _DURATION.findall(delay))
    return round(seconds) + (_API_SERVER_GRACE_SECONDS if component.name == API_SERVER else _GRACE_SECONDS)


class ByManifest:
    """The kubelet replaces a pod whose manifest has changed. One that was moved away would stay away after a cut.

    The kubelet must have reached its API server since it started. Until then it stops no pod, and the new one would
    wait for the old one for ever.
    """

    def __init__(self, *, wait: float) -> None:
        self._wait = wait

    def check(self, components: Sequence[Component]) -> None:
        for component in components:
            path = os.path.realpath(component.manifest)
            with closing(Folder(os.path.dirname(path))) as folder:
                old = folder.read(os.path.basename(path))
                if not old or not annotated(old.data, "now"):
                    raise Obstacle(f"{path} has a uid, or is in a form that takes no annotation. {INSTALL_CRICTL}.")
                folder.discard(_STAGED)
                folder.stage(old, _STAGED)
                folder.discard(_STAGED)

    def restart(self, components: Sequence[Component]) -> None:
        """Wait until the old processes have ended, since a kubelet that is restarted meanwhile would leave them."""
        stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        waiting = []
        for component in components:
            processes = component.processes()
            if processes:
                waiting.append((component, processes, _rewrite(component.manifest, stamp=stamp)))
        deadline = time.monotonic() + self._wait
        while waiting and time.monotonic() < deadline:
            time.sleep(0.2)
            waiting = [each for each in waiting if each[0].processes() & each[1]]
        for component, dummy, original in waiting:
            _rewrite(component.manifest, data=original)
        if waiting:
            raise RepairError(
                f"After {self._wait:g} s, the kubelet has not stopped {waiting[0][0].name} for its changed manifest, "
                f"which is now as it was. {INSTALL_CRICTL}."
            )


def _rewrite(manifest: str, *, stamp: str = "", data: bytes | None = None) -> bytes:
    """Give it the annotation, or else `data`, in one rename. Return what it held."""
    place, name = os.path.split(os.path.realpath(manifest))
    with closing(Folder(place)) as folder:
        old = folder.read(name)
        data = data or (annotated(old.data, stamp) if old else None)
        if not old or not data:
            raise RepairError(f"{manifest} changed after it was examined.")
        folder.discard(_STAGED)
        folder.stage(old._replace(data=data), _STAGED)
        try:
            folder.rename(_STAGED, name)
        except OSError as error:
            folder.discard(_STAGED)
            raise Obstacle(f"Cannot replace {manifest}", error) from None
    return old.data


def annotated(manifest: bytes, stamp: str) -> bytes | None:
    """Return it with the annotation and no other change, or None if that would not make it a new pod."""
    with suppress(plain_yaml.NotPlainYaml, UnicodeError):
        pod = section(plain_yaml.load(manifest))
        metadata = section(pod, "metadata")
        annotations = {**section(metadata, "annotations"), ANNOTATION: stamp}
        wanted = {**pod, "metadata": {**metadata, "annotations": annotations}}
        text = manifest.decode()
        is_json = text.lstrip("\ufeff \r\n").startswith("{")
        changed = (json.dumps(wanted, indent=2) + "\n" if is_json else _with_line(text, stamp)).encode()
        if not metadata.get("uid") and plain_yaml.load(changed) == wanted:
            return changed
    return None


def _with_line(text: str, stamp: str) -> str:
    """The operator's comments and order stay."""
    entry = f'{ANNOTATION}: "{stamp}"'
    if f"{ANNOTATION}:" in text:
        return re.sub(rf"{re.escape(ANNOTATION)}:[^\r\n]*", entry, text)
    end = "\r\n" if "\r\n" in text else "\n"
    opening = r"(?: *(?:#.*)?\r?\n)+"
    match = re.search(rf"^ +annotations:{opening}( +)", text, re.MULTILINE)
    if match:
        return f"{text[: match.end()]}{entry}{end}{match[1]}{text[match.end() :]}"
    match = re.search(rf"^metadata:{opening}( +)", text, re.MULTILINE)
    if match:
        return f"{text[: match.end()]}annotations:{end}{match[1] * 2}{entry}{end}{match[1]}{text[match.end() :]}"
    return text
