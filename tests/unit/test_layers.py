# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Imports run in one direction: the node's code knows only the standard library, and the rules nothing of Ansible."""

from __future__ import annotations

import ast
import sys
from importlib import import_module
from pathlib import Path
from typing import get_origin, is_typeddict

PLUGINS = Path(__file__).resolve().parents[2] / "plugins"
# Each may import from those before it.
LAYERS = ["_model", "_puppet", "_kubelet", "_fleet", "_connection", "_report", "_ansible"]
PURE_LAYERS = LAYERS[: LAYERS.index("_connection")]
PURE_IMPORTS = {
    *("__future__", "base64", "binascii", "collections", "cryptography", "dataclasses", "datetime", "difflib"),
    *("functools", "hashlib", "ipaddress", "itertools", "json", "math", "re", "statistics", "typing", "warnings"),
    *("contextlib", "posixpath", "shlex", "urllib"),
}
# The functions of module_utils that the rules share with the node. None of them does I/O.
PURE_NODE_NAMES = {
    "name_of",
    "oid_of",
    "trusted_facts",
    "release_of",
    "sign_of_infrastructure",
    "name_problem",
    "newest_of",
    "set_aside_name",
    "set_aside_record",
    "stem_of",
    "certificate_summary",
    "request_summary",
    "to_pem",
    "parse_time",
    *("NEW_KEY", "PREVIOUS_CERTIFICATE", "TICKET"),
    "certificates",
}
# The first two wait for an authority between module runs, so they need a clock. The last reads the Ruby.
IMPURE_FILES = ("approval.py", "cluster_steps.py", "script.py")
IO_CALLS = {"open", "print", "input", "now", "utcnow", "today"}
NODE_MODULES = ["modules/posix_examine", "modules/*_node_steps", "modules/quarantine_restore", "modules/puppet_*"]


def files_of(layers):
    folder = PLUGINS / "plugin_utils"
    return sorted(path for layer in layers for path in (*folder.glob(f"{layer}.py"), *folder.glob(f"{layer}/**/*.py")))


def imports_of(path):
    """Each import as (module, names). The collection's own begin with `plugins`."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from ((alias.name.split("."), set()) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = path.parents[node.level - 1].relative_to(PLUGINS.parent).parts if node.level else ()
            yield [*base, *filter(None, (node.module or "").split("."))], {alias.name for alias in node.names}


def types_in(module):
    """The TypedDicts and type aliases of a file. What a node or the delegate makes, the rules read by the same type."""
    values = vars(import_module(".".join(["ansible_collections.nodecert.enrolment", *module])))
    return {name for name, value in values.items() if is_typeddict(value) or get_origin(value)}


def label(path):
    return str(path.relative_to(PLUGINS))


def test_rules_import_nothing_from_ansible_and_do_no_io():
    for path in [each for each in files_of(PURE_LAYERS) if each.name not in IMPURE_FILES]:
        for module, names in imports_of(path):
            if module[:2] == ["plugins", "module_utils"]:
                assert {name for name in names if not name.isupper()} - types_in(module) <= PURE_NODE_NAMES, label(path)
            elif module[:2] != ["plugins", "plugin_utils"]:
                assert module[0] in PURE_IMPORTS, label(path)
        calls = [node.func for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Call)]
        assert not IO_CALLS & {getattr(call, "id", None) or getattr(call, "attr", None) for call in calls}, label(path)


def test_no_layer_imports_from_a_later_one():
    for path in files_of(LAYERS):
        own = LAYERS.index(path.relative_to(PLUGINS).with_suffix("").parts[1])
        used = {
            module[2] for module, dummy in imports_of(path) if module[:2] == ["plugins", "plugin_utils"] and module[2:]
        }
        assert used <= set(LAYERS[: own + 1]), label(path)


def node_files(modules):
    """These modules, and all that they import."""
    found = [path for name in modules for path in sorted(PLUGINS.glob(f"{name}.py"))]
    for path in found:
        for module, names in imports_of(path):
            files = [
                PLUGINS.parent.joinpath(*module, *name).with_suffix(".py") for name in ([], *([each] for each in names))
            ]
            found += [each for each in sorted(files) if module[0] == "plugins" and each.exists() and each not in found]
    return found


def test_node_code_imports_no_third_party_package():
    for path in node_files(NODE_MODULES):
        for module, dummy in imports_of(path):
            own = module[:2] in (["plugins", "module_utils"], ["ansible", "module_utils"])
            assert own or module[0] in sys.stdlib_module_names, label(path)


def test_each_finding_is_in_the_catalogue_that_its_rule_uses():
    for path in [*files_of(LAYERS), *sorted(PLUGINS.glob("action/*.py"))]:
        for module in [module for module, names in imports_of(path) if "found" in names]:
            found = import_module(".".join(["ansible_collections.nodecert.enrolment", *module])).found
            for node in ast.walk(ast.parse(path.read_text())):
                if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "found":
                    code = getattr(node.args[0], "value", None)
                    assert not isinstance(code, str) or found(code, "").code == code, label(path)
