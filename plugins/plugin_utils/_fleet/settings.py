# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""All nodecert_* variables of one host: those of every agent, and the report's."""

from __future__ import annotations

import difflib
import json
from collections.abc import Mapping
from dataclasses import dataclass, fields
from datetime import date
from typing import Any

from .._kubelet.settings import KubeletPolicy
from .._model.settings import (
    PREFIX,
    STATUSES,
    Ignore,
    PolicyError,
    as_names,
    as_paths,
    as_text,
    as_words,
    parsers_of,
    variable,
)
from .._puppet.settings import PuppetPolicy
from .catalogue import FINDINGS


def _ignore(entry: Any) -> Ignore:
    if not isinstance(entry, Mapping):
        entry = {"code": entry}
    if "code" not in entry or set(entry) - {"code", "until", "reason"}:
        raise PolicyError("must hold codes, or mappings with code and optionally until and reason")
    code = as_text(entry["code"]).lower()
    if code not in FINDINGS:
        raise PolicyError(f"names {code}, which is not the code of a finding")
    until = reason = None
    if entry.get("until"):
        try:
            until = date.fromisoformat(str(entry["until"])[:10]).isoformat()
        except ValueError:
            raise PolicyError("must give until as a date such as 2027-03-31") from None
    if entry.get("reason"):
        reason = as_text(entry["reason"])
    return Ignore(code, until, reason)


def _ignores(value: Any) -> tuple[Ignore, ...]:
    if isinstance(value, str) and "{" in value:
        try:
            value = json.loads(value)
        except ValueError:
            raise PolicyError("must be a list, or one written as JSON") from None
    if isinstance(value, Mapping):
        value = [value]
    elif not isinstance(value, (list, tuple)):
        value = as_words(value)
    return tuple(map(_ignore, value))


def _statuses_or_codes(value: Any) -> tuple[str, ...]:
    if not set(as_names(value)) <= {*STATUSES, "never", "planned", "new", *FINDINGS}:
        raise PolicyError(f"may hold only {', '.join(STATUSES)}, planned, new, never, and the codes of findings")
    return as_names(value)


@dataclass(frozen=True)
class HostPolicy(PuppetPolicy, KubeletPolicy):
    report_dir: str = variable(as_text, "nodecert-report")
    report_host: str | None = variable(as_text)
    report_host_dir: str = variable(as_text, "~/nodecert-reports")
    merge_reports: tuple[str, ...] = variable(as_paths, ())
    fail_on: tuple[str, ...] = variable(_statuses_or_codes, ("broken", "unknown", "unreachable"))
    ignore: tuple[Ignore, ...] = variable(_ignores, ())

    @classmethod
    def parse(cls, host: str, variables: Mapping[str, Any], ansible_host: str | None = None) -> HostPolicy:
        """The variables are named without their prefix. An empty one means its default."""
        values = {}
        for name, value in variables.items():
            is_blank = isinstance(value, str) and not value.strip()
            if value is None or is_blank:
                continue
            try:
                values[name] = VARIABLES[name](value)
            except PolicyError as error:
                message = f"{PREFIX}{name} {error}"
                if name not in _SECRETS:
                    message += f", not {value!r:.80}"
                raise PolicyError(f"{message}.") from None
        return cls(host, ansible_host, **values)


# The roles and playbooks themselves set the variables that begin with these.
_RESULTS = ("result", "retired", "summary", "report_copy_")
VARIABLES = parsers_of(HostPolicy)
_SECRETS = {each.name for each in fields(HostPolicy) if each.metadata.get("is_secret")}


def misspelling_warning(name: str, *, likeness: float = 0.6) -> str | None:
    """Return a warning if the name is no variable but resembles one. Others are the user's own."""
    if name in VARIABLES or name.startswith(_RESULTS):
        return None
    close = difflib.get_close_matches(name, VARIABLES, n=1, cutoff=likeness)
    if not close:
        return None
    return f"{PREFIX}{name} is not a variable of this collection. Did you mean {PREFIX}{close[0]}?"


def refuse_misspelling(name: str) -> None:
    """Raise PolicyError for a near miss, because a misspelt limit would silently not apply."""
    warning = misspelling_warning(name, likeness=0.86)
    if warning and not any(name.startswith(f"{known}_") for known in VARIABLES):
        raise PolicyError(warning)
