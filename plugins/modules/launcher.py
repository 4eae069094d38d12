#!/usr/bin/python
# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: launcher
short_description: Private. Run the collection's probe or repair steps on a POSIX host
version_added: 0.2.0
description:
  - The code that it runs needs only Python's standard library.
  - It is a JSONARGS module, since the host would otherwise spend most of each run compiling Ansible's own library.
  - It writes no file, and logs nothing.
author: nodecert.enrolment maintainers (@nodecert)
extends_documentation_fragment:
  - nodecert.enrolment.attributes.internal
options:
  sources:
    description: The text of each file of the code, by its dotted name, as compressed JSON in base64.
    type: str
    required: true
  entry_point:
    description: The dotted name of the file whose C(main) is called. What that returns is the module's result.
    type: str
    required: true
  arguments:
    description: What C(main) is called with, as compressed JSON in base64.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Diagnose the node, with this module among others
  nodecert.enrolment.enrolment_info:
"""

RETURN = r"""#"""

import sys

# With pipelining, Python would look for the standard library in the login's working folder first.
if "" in sys.path:
    sys.path.remove("")

import base64
import importlib
import json
import zlib
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# Ansible puts the options here.
OPTIONS = r"""<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>"""
OLDEST_PYTHON = (3, 8)


class SourceImporter:
    """Imports from a dictionary. A package has no source."""

    def __init__(self, sources: dict[str, str]) -> None:
        self._sources = sources

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self._sources:
            return None
        return ModuleSpec(name, self, is_package=not self._sources[name])  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        path = module.__name__.replace(".", "/") + ".py"
        exec(compile(self._sources[module.__name__], path, "exec"), vars(module))


def unpack(packed: str) -> Any:
    return json.loads(zlib.decompress(base64.b64decode(packed)))


def launch(options: dict[str, str]) -> dict[str, Any]:
    if sys.version_info < OLDEST_PYTHON:
        return {"failed": True, "msg": "The collection requires Python 3.8 or later."}
    sys.meta_path.insert(0, SourceImporter(unpack(options["sources"])))
    try:
        return importlib.import_module(options["entry_point"]).main(unpack(options["arguments"]))
    except Exception as error:
        # Imported here, since only a run that fails needs it.
        import traceback

        return {"failed": True, "msg": f"{type(error).__name__}: {error}", "exception": traceback.format_exc()}


def main() -> None:
    # ansible-test runs this file as it is, with no options in it.
    if OPTIONS.startswith("{"):
        result = launch(json.loads(OPTIONS))
        # The first line break ends whatever the login shell has printed.
        sys.stdout.write(f"\n{json.dumps(result)}\n")


if __name__ == "__main__":
    main()
