# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The three ways to restart a component. In none is there a moment after which it would stay off."""

from __future__ import annotations

import os
import re
import shlex
import time
from contextlib import closing, suppress
from typing import Iterable, Iterator, Protocol, Sequence

from .._kubelet.documents import section
from .._node import plain_yaml, programs
from .._node.files import CONFIG_LIMIT, FileProblem, read_file
from .._node.folders import HIDDEN, Folder, Obstacle, RepairError, place_of
from .components import API_SERVER, Component, pods_in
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


class RestartMethod(Protocol):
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
            duplicates = ", ".join(_duplicates_of(component))
            if duplicates:
                # The kubelet takes the file that has just changed, and at its next look the last one by name.
                raise Obstacle(
                    f"The pod of {component.manifest} is also in {duplicates}, and the kubelet would restart it "
                    "from each in turn. Move the wrong one out, on one node at a time, since that restarts the pod too."
                )
            old = _read(component.manifest)
            if not annotated(old, "now"):
                form = f"{component.manifest} has a uid, or is in a form that takes no annotation"
                raise Obstacle(f"{form}. {INSTALL_CRICTL}.")
            # The same bytes are the same pod.
            _replace(component.manifest, old, old)

    def restart(self, components: Sequence[Component]) -> None:
        """Wait until the old processes have ended, since a kubelet that is restarted meanwhile would leave them."""
        stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        waiting = []
        for component in components:
            processes = component.processes()
            if processes:
                old = _read(component.manifest)
                new = annotated(old, stamp)
                if not new:
                    raise RepairError(f"{component.manifest} changed after it was examined.")
                _replace(component.manifest, old, new)
                waiting.append((component, processes, old, new))
        deadline = time.monotonic() + self._wait
        while waiting and time.monotonic() < deadline:
            time.sleep(0.2)
            waiting = [each for each in waiting if each[0].processes() & each[1]]
        for component, dummy, old, new in waiting:
            _replace(component.manifest, new, old)
        if waiting:
            raise RepairError(
                f"After {self._wait:g} s, the kubelet has not stopped {waiting[0][0].name} for its changed manifest, "
                f"which is now as it was. {INSTALL_CRICTL}."
            )


def clear_leftovers(components: Iterable[Component]) -> None:
    """A run that was killed may have left a staged manifest, and this one may take another way."""
    for component in components:
        with suppress(OSError):
            os.unlink(os.path.join(os.path.dirname(os.path.realpath(component.manifest)), _STAGED))


def _duplicates_of(component: Component) -> list[str]:
    """Return the other files in which the kubelet finds the same pod, such as etcd.yaml.bak."""
    pods = pods_in(os.path.dirname(component.manifest))
    return [path for path, pod in pods if path != component.manifest and pod == (component.pod, component.namespace)]


def _read(manifest: str) -> bytes:
    try:
        return read_file(manifest, CONFIG_LIMIT)
    except FileProblem as problem:
        raise Obstacle(f"{problem}.") from None


def _replace(manifest: str, old: bytes, new: bytes) -> None:
    """It takes one rename. What somebody else has written meanwhile stays."""
    target = place_of(manifest)
    if os.path.islink(target):
        raise Obstacle(f"{manifest} is a link that another user made, or one within its folder. {INSTALL_CRICTL}.")
    place, name = os.path.split(target)
    with closing(Folder(place)) as folder:
        found = folder.read(name)
        if not found or found.data != old:
            raise RepairError(f"{manifest} was changed by somebody else during the restart, and is left so.")
        folder.discard(_STAGED)
        folder.stage(found._replace(data=new), _STAGED)
        try:
            folder.rename(_STAGED, name)
        except OSError as error:
            folder.discard(_STAGED)
            raise Obstacle(f"Cannot replace {manifest}", error) from None


def annotated(manifest: bytes, stamp: str) -> bytes | None:
    """Return it with the annotation and no other change, or None if that would not make it a new pod."""
    try:
        pod, source = section(plain_yaml.load(manifest)), manifest.decode()
    except (plain_yaml.NotPlainYaml, UnicodeError):
        return None
    metadata = section(pod, "metadata")
    if metadata.get("uid"):
        return None
    annotations = {**section(metadata, "annotations"), ANNOTATION: stamp}
    wanted = {**pod, "metadata": {**metadata, "annotations": annotations}}
    for edited in _edits(source, stamp):
        with suppress(plain_yaml.NotPlainYaml):
            if plain_yaml.load(edited.encode()) == wanted:
                return edited.encode()
    return None


def _edits(source: str, stamp: str) -> Iterator[str]:
    """Yield it with the annotation in each place where that may belong.

    To write it anew would lose comments, and change values such as the mode 0644.
    """
    end = "\r\n" if "\r\n" in source else "\n"
    line, pair = f'{ANNOTATION}: "{stamp}"', f'"{ANNOTATION}": "{stamp}"'
    colon, indent = r"""["']? *:""", r"(?: *(?:#.*)?\r?\n)+( +)"
    for pattern, replacement in (
        (rf"""({re.escape(ANNOTATION)}{colon}\s*)[^\s,}}]+""", rf'\1"{stamp}"'),
        (rf"annotations{colon}{indent}", rf"\g<0>{line}{end}\1"),
        (rf"annotations{colon}\s*\{{(?=\s*\}})", rf"\g<0>{pair}"),
        (rf"annotations{colon}\s*\{{(?!\s*\}})", rf"\g<0>{pair}, "),
        (rf"(annotations{colon})(?: *(?:null|~))?", rf"\1 {{{pair}}}"),
        (rf"metadata{colon}{indent}", rf"\g<0>annotations:{end}\1\1{line}{end}\1"),
        (rf"metadata{colon}\s*\{{", rf'\g<0>"annotations": {{{pair}}}, '),
    ):
        for match in re.finditer(pattern, source):
            yield source[: match.start()] + match.expand(replacement) + source[match.end() :]
