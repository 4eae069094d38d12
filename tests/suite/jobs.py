# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The checks that make up the suite, each as one command."""

from __future__ import annotations

import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from lab.checkout import copy_checkout
from lab.playbooks import ROOT

BIN = Path(sys.executable).parent
SANDBOX = ROOT / "tests" / "lab" / "sandbox.sh"
TARGETS = ROOT / "tests" / "integration" / "targets"
PYTHON = ("--python", f"{sys.version_info.major}.{sys.version_info.minor}")
# The pip that ansible-core 2.19 asks for.
GET_PIP = "get_pip_24_2.py"


@dataclass(frozen=True)
class Command:
    argv: Sequence[str | Path]
    cwd: Path = ROOT
    env: Mapping[str, str] = field(default_factory=dict)
    timeout: str = "30m"


# A job prepares its command in a scratch folder. JUnit files that the command leaves there are counted.
Job = Callable[[Path], Command]


def as_collection(scratch: Path) -> Path:
    """Ansible's tools want a real copy, in a folder that is named after the collection."""
    return copy_checkout(scratch / "ansible_collections" / "nodecert" / "enrolment")


def in_checkout(program: str, *arguments: str) -> Job:
    return lambda scratch: Command([BIN / program, *arguments])


def ansible_lint(scratch: Path) -> Command:
    return Command([BIN / "ansible-lint"], as_collection(scratch), {"ANSIBLE_COLLECTIONS_PATH": str(scratch)})


def plugin_docs(scratch: Path) -> Command:
    options = ["--plugin-docs", "--skip-rstcheck", "--validate-collection-refs", "self"]
    return Command([BIN / "antsibull-docs", "lint-collection-docs", *options, "."], as_collection(scratch))


def galaxy_importer(scratch: Path) -> Command:
    """Its ansible-lint is left out, since that runs as a check of its own."""
    build = [str(BIN / "ansible-galaxy"), "collection", "build", "--output-path", str(scratch)]
    subprocess.run(build, cwd=as_collection(scratch), check=True, stdin=subprocess.DEVNULL, capture_output=True)
    (scratch / "importer.cfg").write_text("[galaxy-importer]\nRUN_ANSIBLE_LINT = False\n")
    [tarball] = scratch.glob("*.tar.gz")
    environment = {"GALAXY_IMPORTER_CONFIG": str(scratch / "importer.cfg")}
    return Command([BIN / "python", "-m", "galaxy_importer.main", tarball], scratch, environment)


def pytest_units(scratch: Path) -> Command:
    options = ["-q", "-p", "no:cacheprovider", f"--junit-xml={scratch}/junit/units.xml"]
    # Users run them outside the sandbox, so the lab refuses to start a server for them here too.
    return Command([SANDBOX, "env", "--unset=NODECERT_SANDBOX", BIN / "pytest", "tests/unit", *options])


def units(scratch: Path) -> Command:
    options = ["--local", *PYTHON, "--num-workers", "1"]
    return Command([SANDBOX, BIN / "ansible-test", "units", *options], as_collection(scratch))


def sanity_home() -> Path:
    """A home for ansible-test's virtual environments, with the user's pip settings."""
    home = ROOT / ".tools" / "sanity"
    cache = home / ".ansible" / "test" / "cache"
    cache.mkdir(parents=True, exist_ok=True)
    shutil.copy(Path(__file__).with_name("get_pip.py"), cache / GET_PIP)
    for name in (".config", ".pip"):
        if not (home / name).is_symlink():
            (home / name).symlink_to(Path.home() / name)
    return home


def sanity(options: Sequence[str], scratch: Path) -> Command:
    collection = as_collection(scratch)
    # Outside a repository, ansible-test overlooks links to folders.
    subprocess.run(["git", "init", "--quiet", collection], check=True)
    # With pwsh on PATH, validate-modules checks the PowerShell modules too.
    path = f"{BIN}:{ROOT}/.tools/python-3.8/bin:{ROOT}/.tools/powershell/bin:/usr/bin:/bin"
    argv = [str(BIN / "ansible-test"), "sanity", "--local", "--junit", *options]
    return Command(argv, collection, {"HOME": str(sanity_home()), "PATH": path})


def integration(target: str, scratch: Path) -> Command:
    collection = as_collection(scratch)
    (collection / ".venv").symlink_to(ROOT / ".venv")
    command: list[str | Path] = [BIN / "ansible-test", "integration", "--local", *PYTHON, target]
    # A runme.sh enters the sandbox itself.
    if not (TARGETS / target / "runme.sh").exists():
        command.insert(0, SANDBOX)
    # In a shared home, two lanes would race to make ansible-test's SSH key.
    (scratch / "home").mkdir()
    return Command(command, collection, {"HOME": str(scratch / "home")})


def integration_jobs() -> dict[str, Job]:
    """Every target but those that need a user's own hosts. Slow ones go first, so that the lanes end together."""
    aliases = {
        target.name: (target / "aliases").read_text().split() if (target / "aliases").exists() else []
        for target in sorted(TARGETS.iterdir())
        if any(target.glob("test_*.py")) or (target / "aliases").exists()
    }
    names = sorted(aliases, key=lambda name: "slow" not in aliases[name])
    return {name: partial(integration, name) for name in names if not {"unsupported", "hidden"} & set(aliases[name])}


def thorough(target: str, scratch: Path) -> Command:
    """ansible-test would not pass the variable on, so the target's script is run directly."""
    environment = {"NODECERT_THOROUGH": "1", "JUNIT_OUTPUT_DIR": str(scratch / "junit")}
    return Command(["./runme.sh"], TARGETS / target, environment, timeout="2h")


def thorough_jobs() -> dict[str, Job]:
    """The targets that have a test marked thorough, or otherwise take only some of their cases."""
    jobs: dict[str, Job] = {}
    for name in integration_jobs():
        sources = "".join(path.read_text() for path in (TARGETS / name).glob("*.py"))
        if re.search(r"thorough|lab\.breadth|\bsample\b", sources, re.IGNORECASE):
            jobs[name] = partial(thorough, name)
    return jobs


LINTERS: dict[str, Job] = {
    "ansible-lint": ansible_lint,
    "mypy": in_checkout("mypy"),
    "ruff": in_checkout("ruff", "check"),
    "format": in_checkout("ruff", "format", "--check"),
    "changelog": in_checkout("antsibull-changelog", "lint-changelog-yaml", "--strict", "changelogs/changelog.yaml"),
    "fragments": in_checkout("antsibull-changelog", "lint"),
}


def quick_jobs() -> dict[str, Job]:
    return {"units": pytest_units, **LINTERS}


def all_jobs() -> dict[str, Job]:
    return {
        # pslint needs the PowerShell Gallery.
        "sanity": partial(sanity, [*PYTHON, "--skip-test", "pslint"]),
        **integration_jobs(),
        "units": units,
        "oldest-node": partial(sanity, ["--python", "3.8", "--test", "compile", "--test", "import"]),
        "plugin-docs": plugin_docs,
        "galaxy": galaxy_importer,
        **LINTERS,
    }
