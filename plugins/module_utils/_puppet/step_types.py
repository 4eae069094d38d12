# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The arguments and results of a Puppet node's steps, on every platform."""

from __future__ import annotations

from typing import Literal, Mapping, Sequence, TypedDict

from .._node.orders import RepairArguments, StepResult
from .evidence import ConfEntry, Settings


class StepSettings(Settings, total=False):
    # The path of puppet.conf, in a move.
    config: str


class AgentFile(TypedDict):
    """One of the agent's files that a repair replaces."""

    setting: str
    path: str
    # The name in the repair's folder under which the new content waits.
    staged: str
    # The path of a file that goes with the old content.
    outdates: str | None
    is_private: bool
    # A rehearsal writes as much as Ruby has measured, or else `size`, or else the file's present size, plus `growth`.
    size: int | None
    growth: int


class CaRoute(TypedDict):
    host: str
    port: int
    has_proxy: bool


class NodeArguments(TypedDict):
    """What every step has."""

    # As the node was examined.
    settings: StepSettings
    # The files that the step rehearses, proves or installs.
    files: Sequence[AgentFile]
    ca: CaRoute | None
    # The operator's CA bundle, as PEM.
    bundle: str
    timeout: int
    lock_timeout: int
    puppet_config: str | None
    puppet_settings: Mapping[str, object]


class IdentityArguments(TypedDict):
    # The trusted facts by OID.
    extensions: dict[str, str]
    alt_names: list[str]


class QuarantineArguments(RepairArguments):
    # By path. The step holds the repair if one of these files has changed.
    digests: Mapping[str, str | None]
    # Whether Ruby has a key to make or a CRL to measure.
    needs_ruby: bool
    # That of the request for a new key.
    identity: IdentityArguments | None
    # Whether that request may leave the node, and so goes without its challenge password.
    hand_over: bool
    # The path of an earlier repair's key, with which this one goes on.
    staged_key: str | None
    # Texts for the repair's folder, by their names there.
    keep: Mapping[str, str]


class FetchArguments(TypedDict, total=False):
    # As PEM. An earlier step may give it.
    certificate: str


class ProveArguments(TypedDict, total=False):
    # How long to wait for a CRL that lies in the node's future.
    max_lag: int
    # These two are a move's: the changes to puppet.conf, and whether a classifier that fails stops it.
    edits: Sequence[ConfEntry]
    needs_classifier: bool


class MoveArguments(TypedDict):
    """Those of a swap that includes puppet.conf."""

    config_digest: str | None
    # The seconds within which a daemon has the new settings, unless it must be restarted for that.
    reread: int | Literal["restart"]


class StepArguments(NodeArguments, QuarantineArguments, FetchArguments, ProveArguments, MoveArguments):
    """Each step has the first of these, and its own."""


class QuarantineResult(StepResult, total=False):
    key_sha256: str
    # As PEM, if it may leave the node.
    request: str | None


class Prepared(TypedDict):
    """What Ruby makes for the step quarantine. Only `result` may leave the node."""

    keep: Mapping[str, str]
    # By setting.
    sizes: Mapping[str, int | None]
    result: QuarantineResult
