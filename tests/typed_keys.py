# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A plugin for mypy, which by itself lets a misspelt key of a TypedDict pass in `.get(key)`."""

from __future__ import annotations

from collections.abc import Callable

from mypy.errorcodes import TYPEDDICT_ITEM
from mypy.nodes import StrExpr
from mypy.plugin import MethodContext, Plugin
from mypy.plugins.default import DefaultPlugin
from mypy.types import Type, TypedDictType


class TypedKeys(Plugin):
    def get_method_hook(self, fullname: str) -> Callable[[MethodContext], Type] | None:
        if fullname != "typing.Mapping.get":
            return None
        # mypy calls one hook only, and its own gives `get` the type of the field.
        usual = DefaultPlugin(self.options).get_method_hook(fullname)

        def check(call: MethodContext) -> Type:
            for key in call.args[0]:
                if (
                    isinstance(call.type, TypedDictType)
                    and isinstance(key, StrExpr)
                    and key.value not in call.type.items
                ):
                    message = f'TypedDict "{call.type.fallback.type.name}" has no key "{key.value}"'
                    call.api.fail(message, key, code=TYPEDDICT_ITEM)
            return usual(call) if usual else call.default_return_type

        return check


def plugin(version: str) -> type[Plugin]:
    return TypedKeys
