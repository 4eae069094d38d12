# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Take a node's next steps, for any agent."""

from __future__ import annotations

from typing import Any, Callable, Mapping, Protocol, Sequence, TypeVar

from . import host_log
from .connection_problem import ConnectionProblem
from .der import DerError
from .files import FileProblem
from .folders import RepairError
from .orders import ClockArguments, NodeStepsResult, Order, RepairArguments, StepResult, TimeServerArguments
from .quarantine import leased

ARGUMENT_SPEC: dict[str, Any] = {
    "steps": {
        "type": "list",
        "elements": "dict",
        "required": True,
        "options": {
            "id": {"type": "int", "required": True},
            "step": {"type": "str", "required": True},
            "arguments": {"type": "dict", "required": True},
            "inputs": {"type": "list", "elements": "str", "default": []},
            "log": {"type": "str"},
        },
    }
}


Arguments = TypeVar("Arguments", bound=RepairArguments)


class Repair(Protocol):
    """An agent's part, made anew for each step. A step is its method of that name, and gets the Quarantine."""

    # The quarantine's name for the identity, and its folder.
    name: str
    root: str

    def require_unchanged(self) -> None:
        """Raise RepairError with a hold, unless the node is still as it was examined."""


def take_steps(
    agent: str,
    steps: Sequence[Order],
    repair_of: Callable[[Arguments], Repair],
    *,
    check_mode: bool = False,
) -> NodeStepsResult:
    if check_mode:
        return {"changed": bool(steps), "done": [], "problem": None, "hold": None}
    done: list[StepResult] = []
    problem, hold = None, None
    try:
        for step in steps:
            result = _take(agent, step["step"], _arguments_of(step, done), repair_of)
            done.append({**result, "id": step["id"]})
            host_log.write(step)
    except RepairError as error:
        problem, hold = str(error), error.hold
    except ConnectionProblem as error:
        problem = f"The node's connection to its server failed at {error.stage}: {error}."
    except (FileProblem, DerError, OSError) as error:
        problem = f"A file or answer is unusable: {error}."
    return {"changed": any(result["changed"] for result in done), "done": done, "problem": problem, "hold": hold}


def _arguments_of(step: Order, done: Sequence[Mapping[str, object]]) -> dict[str, object]:
    """The controller could not yet pass on what an earlier step of this same module run gives."""
    arguments = dict(step["arguments"])
    for result in done:
        for name in step.get("inputs", ()):
            if name in result:
                arguments[name] = result[name]
    return arguments


def _take(agent: str, step: str, arguments: Any, repair_of: Callable[[Arguments], Repair]) -> StepResult:
    if step in ("set_clock", "set_time_servers"):
        return _take_for_clock(step, arguments)
    return _take_in_quarantine(agent, step, arguments, repair_of(arguments))


def _take_for_clock(step: str, arguments: Any) -> StepResult:
    # Imported here, since the code is compiled anew in each run and few repairs need it.
    from .clock_setter import ClockError, set_clock
    from .time_servers import set_time_servers

    try:
        if step == "set_clock":
            clock: ClockArguments = arguments
            return set_clock(clock["offset"], clock["expected_time"])
        given: TimeServerArguments = arguments
        return set_time_servers(given["servers"], given["offset"], given["tolerance"])
    except ClockError as error:
        raise RepairError(f"{error}.") from None


def _take_in_quarantine(agent: str, step: str, arguments: RepairArguments, repair: Repair) -> StepResult:
    is_known = not step.startswith("_") and callable(getattr(repair, step, None))
    if step not in ("release", "finish") and not is_known:
        raise RepairError(f"The {agent} agent has no step {step} on the node.")
    begins = step == "quarantine" or bool(arguments.get("is_first"))
    if begins:
        repair.require_unchanged()
    holder, supersedes = arguments["holder"], arguments["supersedes"]
    with leased(
        repair.root, agent=agent, name=repair.name, holder=holder, supersedes=supersedes, begin=begins
    ) as store:
        if step == "release":
            store.release()
            return {"changed": False}
        goal = arguments.get("goal") if begins else None
        if goal:
            store.set_goal(goal)
        # `finish` only carries `is_last`, for a repair whose last change is at the authority.
        result: StepResult = {"changed": False} if step == "finish" else getattr(repair, step)(store)
        if goal:
            store.open()
        if arguments.get("is_last"):
            store.finish()
        return result
