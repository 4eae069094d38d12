# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Run one command of the script in `ruby/` with the agent's own Ruby."""

from __future__ import annotations

import base64
import json
import os
import signal
import subprocess
import threading
from contextlib import suppress
from typing import IO, Any, Mapping, cast

from .._node.files import MIB

_ANSWER_LIMIT = 4 * MIB
# The vendors' packages bring their own Ruby, and their `puppet` command keeps these variables from it.
_OWN_RUBY = ("/opt/puppetlabs/", "/opt/puppet/")
_KEPT_FROM_OWN_RUBY = (
    *("GEM_HOME", "GEM_PATH", "DLN_LIBRARY_PATH", "RUBYLIB", "RUBYLIB_PREFIX", "RUBYOPT", "RUBYPATH", "RUBYSHELL"),
    *("LD_LIBRARY_PATH", "LD_PRELOAD", "DYLD_LIBRARY_PATH", "DYLD_INSERT_LIBRARIES"),
    *("LIBPATH", "LDR_PRELOAD", "LDR_PRELOAD64"),
)


class ScriptError(Exception):
    """The script refused, failed or gave no answer."""


def run_script(ruby: str | None, script: str, order: Mapping[str, Any], *, seconds: float) -> dict[str, Any]:
    """The controller sends the script. It goes in on standard input with the order, which may hold a password."""
    if not ruby:
        raise ScriptError("The agent's Ruby was not found. Is Puppet installed?")
    encoded = base64.b64encode(json.dumps(order).encode()).decode()
    program = f"{script}\nNodeCert.main(NodeCert::SHARED, '{encoded}')\n"
    try:
        output = _converse([ruby, "-EUTF-8", "-"], program.encode(), seconds)
    except OSError as error:
        raise ScriptError(f"{ruby} cannot be started: {error.strerror}.") from None
    if len(output) > _ANSWER_LIMIT:
        raise ScriptError(f"{ruby} wrote more than the limit of {_ANSWER_LIMIT // MIB} MiB.")
    try:
        answer = json.loads(output.splitlines()[-1])
    except (ValueError, IndexError):
        answer = None
    if not isinstance(answer, dict):
        raise ScriptError(f"{ruby} ended without an answer, or gave none within {seconds:.0f} s.")
    if "error" in answer:
        raise ScriptError(answer["error"])
    return answer


def environment_of(ruby: str) -> dict[str, str]:
    """The login's locale must not translate Puppet's messages, or change how it reads a path."""
    unwanted = ("LANGUAGE", *(_KEPT_FROM_OWN_RUBY if ruby.startswith(_OWN_RUBY) else ()))
    inherited = {name: value for name, value in os.environ.items() if name not in unwanted}
    return {**inherited, "LC_ALL": "C.UTF-8"}


def _converse(argv: list[str], program: bytes, seconds: float) -> bytes:
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    # The agent's service runs in the root folder.
    with subprocess.Popen(argv, cwd="/", env=environment_of(argv[0]), start_new_session=True, **pipes) as process:
        stdin, stdout = cast(IO[bytes], process.stdin), cast(IO[bytes], process.stdout)

        def stop() -> None:
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)

        def feed() -> None:
            with suppress(BrokenPipeError), stdin:
                stdin.write(program)

        # The script is larger than a pipe, so a program that writes before it reads would otherwise block both sides.
        timer, feeder = threading.Timer(seconds, stop), threading.Thread(target=feed)
        timer.start()
        feeder.start()
        try:
            return stdout.read(_ANSWER_LIMIT + 1)
        finally:
            timer.cancel()
            stop()
            feeder.join()
