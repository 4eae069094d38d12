# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The steps that set a node's clock and give it time servers, and the holds that a wrong clock causes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ...module_utils._node.evidence import TimeService
from ...module_utils._node.orders import ClockArguments, TimeServerArguments
from .._model.changes import change
from .._model.evidence import Answer, Offset
from .._model.findings import Finding
from .._model.steps import AgentDiagnosis, Hold, Step
from .settings import HostPolicy

_TOLERANCE_SECONDS = 5


def set_clock(agent: str, offset: Offset, service: TimeService | None) -> Step:
    message = f"Step the clock by {-offset.seconds:+.0f} s, to the authority's time"
    if service and service["has_source"]:
        message = f"Resync the clock through {service['name']}"
    arguments: ClockArguments = {"offset": offset.seconds}
    return Step(
        "set_clock",
        agent,
        message,
        arguments,
        effects=["steps_clock"],
        changes=[change("set_clock", offset_seconds=round(offset.seconds, 1))],
        inputs=("expected_time",),
        cures="clock_skew",
    )


def set_time_servers(agent: str, offset: Offset, service: TimeService | None, policy: HostPolicy) -> Iterator[Step]:
    """`offset` is the one that the clock will have by then."""
    name = service.get("configurable") if service else None
    if not (name and policy.fix_clock and policy.time_servers):
        return
    servers = list(policy.time_servers)
    tolerance = max(policy.max_clock_skew, _TOLERANCE_SECONDS) + (offset.high - offset.low) / 2
    yield Step(
        "set_time_servers",
        agent,
        f"Give {name} the time servers {', '.join(servers)}, and prove that it synchronises",
        TimeServerArguments(servers=servers, offset=offset.seconds, tolerance=tolerance),
        changes=[change("set_time_servers", service=name, servers=servers)],
    )


def approved_parts(steps: Iterable[Step]) -> Iterator[object]:
    """What an approval covers of the clock's steps. The offset is left out, since it drifts."""
    for step in steps:
        if step.step == "set_clock":
            yield step.step
        elif step.step == "set_time_servers":
            yield [step.step, step.arguments["servers"]]


def unverified_time(
    offset: Offset,
    from_controller: Offset,
    answer: Answer | None,
) -> Iterator[Hold]:
    """The node read the time without verifying the server, so the delegate's reading must agree."""
    if not answer or "problem" in answer:
        return  # The agent's plan already has a hold for this.
    reading = answer.get("time")
    if not reading:
        yield Hold("authority_unusable", "The authority does not tell the delegate its time. Fix the clock by hand.")
        return
    date = reading["date"]
    low = from_controller.low + answer["asked"] - date - 1
    high = from_controller.high + answer["answered"] - date
    if offset.high < low - _TOLERANCE_SECONDS or offset.low > high + _TOLERANCE_SECONDS:
        message = "The time that the node got from its server is not the authority's verified time."
        yield Hold("wrong_authority", message)


def fix_clock_first(diagnosis: AgentDiagnosis, skew: Finding | None) -> Iterator[Hold]:
    offset, max_lag = diagnosis.offset, diagnosis.plan.max_lag
    if offset is None:
        return
    lags_too_far = max_lag is not None and offset.high < -max_lag
    breaks_agent = skew is not None and skew.severity == "error"
    # A small lag that only a fresh CRL shows is over by the time of the proof, or is waited out.
    is_large = offset.at_least > (max_lag or 60)
    if lags_too_far or (breaks_agent and is_large):
        yield Hold(
            "fix_clock_first",
            f"The clock is {offset.seconds:+.0f} s from the authority's, so the agent would refuse "
            "what the repair hands it. Fix the clock, or add: nodecert_fix_clock: true",
        )
