# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Run an imported job template as AWX does: through ansible-runner transmit | worker | process."""

from __future__ import annotations

import itertools
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2.sandbox

from ..checkout import copy_checkout
from ..playbooks import Hosts, cache_variables
from ..processes import require_sandbox
from ..reports import validate
from .api import AwxApi, Item

RUNNER = Path(sys.executable).with_name("ansible-runner")


@dataclass
class Job:
    id: int
    status: str
    output: str
    artifacts: dict[str, Any]
    # Each task's last result, as far as ansible-runner lets it through.
    results: dict[str, Any]

    @property
    def report(self) -> dict[str, Any]:
        """The copy on the report host, which shares this machine's files."""
        copy = self.artifacts.get(f"nodecert_report_copy_{self.id}")
        if not copy or not Path(copy["path"]).exists():
            raise AssertionError(f"The job copied no report:\n{self.output}")
        return validate(json.loads(Path(copy["path"]).read_text()))

    @property
    def succeeded(self) -> bool:
        return self.status == "successful"


class Launcher:
    """`variables` are the inventory's, for all hosts. `env` is AWX's setting for every job's environment."""

    def __init__(self, api: AwxApi, scratch: Path, *, variables: Mapping[str, Any], env: Mapping[str, str]) -> None:
        require_sandbox()
        self._variables, self._env = variables, env
        self.api = api
        self.scratch = scratch
        self._ids = itertools.count(1)

    def launch(
        self,
        template: Item,
        hosts: Hosts,
        *,
        answers: Mapping[str, Any] | None = None,
        inherited: Mapping[str, Any] | None = None,
        limit: str | None = None,
    ) -> Job:
        """Answers must be in the template's survey. A workflow's variables and earlier artifacts are inherited."""
        number = next(self._ids)
        folder = Path(tempfile.mkdtemp(prefix=f"job-{number}-", dir=self.scratch))
        control, worker = folder / "control", folder / "worker"
        copy_checkout(control / "project")
        extra_vars = {
            **json.loads(template.get("extra_vars") or "{}"),
            **survey_answers(template, answers or {}),
            **(inherited or {}),
            "awx_job_id": number,
            "awx_user_name": "operator",
        }
        _write(control / "inventory" / "hosts.json", {"all": {"hosts": hosts, "vars": self._variables}})
        (control / "env").mkdir()
        injected = self._inject_credentials(template, control, worker)
        _write(control / "env" / "extravars", {**extra_vars, **injected["extra_vars"]})
        _write(control / "env" / "envvars", {"ANSIBLE_HOST_KEY_CHECKING": "False", **injected["env"], **self._env})
        flags = ["--become"] if template["become_enabled"] else []
        # AWX drops a limit in silence unless the template asks for one.
        if limit and template.get("ask_limit_on_launch"):
            flags += ["--limit", limit]
        (control / "env" / "cmdline").write_text(shlex.join(flags))

        environment = {**os.environ, **cache_variables()}
        environment.update(PATH=f"{RUNNER.parent}:{os.environ['PATH']}", ANSIBLE_HOME=str(folder), LC_ALL="C.UTF-8")
        pipeline = '"$0" transmit "$1" -p "$3" | "$0" worker --private-data-dir "$2" | "$0" process "$1" --ident job'
        subprocess.run(
            ["bash", "-c", pipeline, RUNNER, control, worker, template["playbook"]],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            timeout=900,
            check=False,
        )
        shutil.rmtree(worker)  # As the job's container goes.
        return _read_job(number, control / "artifacts" / "job")

    def _inject_credentials(self, template: Item, control: Path, worker: Path) -> dict[str, dict[str, str]]:
        jinja = jinja2.sandbox.ImmutableSandboxedEnvironment(undefined=jinja2.StrictUndefined)
        injected: dict[str, dict[str, str]] = {"env": {}, "extra_vars": {}}
        for credential in map(self.api.get, template.get("credentials", [])):
            injectors = self.api.get(credential["credential_type"]).get("injectors", {})
            filenames: dict[str, str] = {}
            for label, text in injectors.get("file", {}).items():
                name = Path("env", f"tmp{credential['id']}{len(filenames)}")
                (control / name).write_text(jinja.from_string(text).render(credential["inputs"]))
                (control / name).chmod(0o600)
                filenames[label.removeprefix("template.")] = str(worker / name)
            for kind, values in injected.items():
                for variable, text in injectors.get(kind, {}).items():
                    values[variable] = jinja.from_string(text).render(
                        credential["inputs"], tower={"filename": filenames}
                    )
        return injected


def survey_answers(template: Item, answers: Mapping[str, Any]) -> dict[str, Any]:
    """What AWX's launch form sends: the answers, and an empty string for each question that was left blank."""
    questions = template.get("survey_spec", {}).get("spec", []) if template["survey_enabled"] else []
    blank = {question["variable"]: "" for question in questions}
    if choices := [
        each["variable"] for each in questions if each["type"] != "text" and each["variable"] not in answers
    ]:
        raise ValueError(f"AWX answers 400 to a blank {', '.join(choices)}.")
    if unasked := set(answers) - set(blank):
        raise ValueError(f"The survey of {template['name']} does not ask for {', '.join(sorted(unasked))}.")
    return {**blank, **answers}


def _write(path: Path, content: object) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content, default=str))


def _read_job(number: int, folder: Path) -> Job:
    events = sorted((json.loads(file.read_text()) for file in folder.glob("job_events/*")), key=lambda e: e["counter"])
    stats = [event["event_data"] for event in events if event["event"] == "playbook_on_stats"]
    # The job's page cuts each event there, and never asks for the rest.
    output = re.sub(r"\x1b\[[\d;]*m|\r", "", "\n".join(event["stdout"][:1024] for event in events if event["stdout"]))
    (folder / "output.log").write_text(output)
    artifacts = stats[0].get("artifact_data", {}) if stats else {}
    results = {data["task"]: data["res"] for data in (event.get("event_data", {}) for event in events) if "res" in data}
    return Job(number, (folder / "status").read_text(), output, artifacts, results)
