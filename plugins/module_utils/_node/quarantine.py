# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""One repair's folder on the node: every file that it replaces is kept there first."""

from __future__ import annotations

import base64
import fcntl
import json
import os
import shutil
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Callable, Iterator, Mapping, Sequence, TypedDict, cast

from . import journal
from .folders import HIDDEN, Content, Folder, Obstacle, RepairError, in_place_of_link
from .swap import Change, Record, Swap, new_record

LEASE_SECONDS = 300
# The swap that is under way, or that was cut short.
_SWAP = "swap.json"


class _FileEntry(TypedDict, total=False):
    path: str
    # The name under which the old content is kept, if there was any.
    stored: str | None
    # Its extended attributes, in base64.
    attributes: dict[str, str]


class _Manifest(TypedDict, total=False):
    format: int
    agent: str
    name: str
    finished: bool
    files: list[_FileEntry]
    goal: Mapping[str, object]


class Restored(TypedDict):
    restored: list[str]
    quarantine: str | None


def _manifest_in(folder: str) -> _Manifest:
    """It is empty if the folder has none."""
    return cast(_Manifest, journal.read_json(os.path.join(folder, journal.MANIFEST)))


def _private(data: bytes) -> Content:
    return Content(data, 0o600, (os.geteuid(), os.getegid()))


class Quarantine:
    """Use `leased` to get one. A run is known by `holder`, which ends in a token that is safe in a file name."""

    def __init__(self, root: Folder, *, holder: str, agent: str, name: str, stack: ExitStack) -> None:
        self._root = root
        self._stack = stack
        token = "".join(filter(str.isalnum, holder.rpartition(":")[2]))
        suffix = f"-{agent}-{token}"
        earlier = [each for each in journal.folders(root.path) if each.endswith(suffix)]
        dated = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime()) + suffix
        self.path = os.path.join(root.path, earlier[0] if earlier else dated)
        self._is_new = not earlier
        self._manifest: _Manifest = _manifest_in(self.path) or {
            "format": journal.FORMAT,
            "agent": agent,
            "name": name,
            "finished": False,
            "files": [],
        }

    def set_goal(self, goal: Mapping[str, object]) -> None:
        """Say what the repair sets out to do, so that a later run can finish it. It is stored with the manifest."""
        self._manifest["goal"] = goal

    def open(self) -> None:
        """Make the folder, and save its manifest. From now on the node shows a repair that is unfinished."""
        self._folder().write(journal.MANIFEST, _encoded(self._manifest))

    def keep(self, name: str, data: bytes) -> None:
        """Store a file of the repair's own."""
        self.open()
        self._folder().write(name, _private(data))

    def path_of(self, name: str) -> str:
        return os.path.join(self.path, name)

    def kept(self, name: str) -> bytes:
        return read_private(self.path_of(name))

    def rehearse(
        self,
        changes: Mapping[str, Content | None],
        *,
        at_once: bool = False,
        folder_modes: Mapping[str, int] | None = None,
        also_kept: Sequence[int] = (),
    ) -> None:
        """Do all that `replace` would, and undo it. A `placeholder` stands for content that is still to come.

        Missing folders are made, with `folder_modes`, and stay. `also_kept` has the sizes of the repair's other files.
        """
        planned = _planned(changes, folder_modes or {})
        # The quarantine will hold each new file and each old one, and write its manifest and its lease anew.
        sizes = [len(content.data) for change in planned for content in (change.old, change.new) if content]
        sizes += [len(_encoded(self._manifest).data) + len(json.dumps(list(map(_entry_of, planned))))] * 3
        try:
            for number, size in enumerate([*sizes, *also_kept]):
                self._root.stage(_private(os.urandom(size)), f"{HIDDEN}{number}")
            with self._swapping(planned, at_once=at_once) as swap:
                swap.rehearse(planned)
        finally:
            self._sweep()

    def replace(
        self,
        changes: Mapping[str, Content | None],
        *,
        at_once: bool = False,
        when_ready: Callable[[], None] | None = None,
    ) -> list[str]:
        """Put new content in place, or with None only move a file aside. Returns the paths that changed.

        If one file cannot be replaced, none is. They change in the given order, unless they change `at_once`: that is
        for files of which a mixture is no use, and holds even if this process is killed.
        `when_ready` is called when only the renames remain. It may wait for a good moment, or raise.
        """
        planned = _planned(changes, {})
        if not planned:
            return []
        for change in planned:
            self._store(change)
        self.open()
        was_new, self._is_new = self._is_new, False
        try:
            with self._swapping(planned, at_once=at_once) as swap:
                swap.carry_out(planned, when_ready)
        except Obstacle:
            self._is_new = was_new
            raise
        return [change.path for change in planned]

    def settle(self) -> None:
        """Tidy up after a swap or a rehearsal, also one that was cut short."""
        record = journal.read_json(os.path.join(self._root.path, _SWAP))
        if record:
            Swap(cast(Record, record), self._stack).settle()
            self._root.discard(_SWAP)
        self._sweep()

    def abandon(self) -> None:
        """A repair that stops in its first step, with nothing replaced, leaves no folder to call for another."""
        if self._is_new:
            shutil.rmtree(self.path, ignore_errors=True)

    def finish(self) -> None:
        """Close this repair and those that it resumed, so that their old identity is not used again."""
        for path in journal.unfinished(self._root.path, self._manifest["name"]):
            manifest = _manifest_in(path)
            with closing(Folder(path)) as folder:
                folder.write(journal.MANIFEST, _encoded({**manifest, "finished": True}))
        self.release()

    def release(self) -> None:
        self._root.discard(journal.LEASE)

    @contextmanager
    def _swapping(self, changes: Sequence[Change], *, at_once: bool) -> Iterator[Swap]:
        record = new_record([change.path for change in changes], at_once=at_once)
        swap = Swap(record, self._stack)
        self._root.write(_SWAP, _encoded(record))
        try:
            yield swap
        finally:
            self.settle()

    def _sweep(self) -> None:
        for name in os.listdir(self._root.fd):
            if name.startswith(HIDDEN):
                self._root.discard(name)

    def _store(self, change: Change) -> None:
        files = self._manifest["files"]
        entry = _entry_of(change)
        if change.old:
            entry["stored"] = name = f"{len(files) + 1}-{os.path.basename(change.path)}"[-200:]
            self._folder().write(name, change.old._replace(attributes=None))
        if change.old or not any(each["path"] == change.path for each in files):
            files.append(entry)

    def _folder(self) -> Folder:
        return self._stack.enter_context(closing(open_private(self.path, create=True)))


def _planned(changes: Mapping[str, Content | None], folder_modes: Mapping[str, int]) -> list[Change]:
    """Those changes that make a difference, each with the access that its file is to have."""
    planned = []
    for path, content in changes.items():
        if content is None and not os.path.lexists(path):
            continue
        try:
            with closing(Folder(os.path.dirname(path), create=folder_modes)) as folder:
                old = folder.read(os.path.basename(path))
            if content:
                content = in_place_of_link(path, content) if old and old.link else content.in_place_of(old)
        except OSError as error:
            raise Obstacle(f"Cannot read {path}", error) from None
        if not _are_alike(old, content):
            planned.append(Change(path, old, content))
    return planned


def _are_alike(old: Content | None, new: Content | None) -> bool:
    if old and new and old.link and new.link:
        return old.data == new.data
    return old == new


def _entry_of(change: Change) -> _FileEntry:
    """The attributes go into the manifest, since the quarantine's file system may have no place for them."""
    entry: _FileEntry = {"path": change.path, "stored": None}
    if change.old and change.old.attributes is not None:
        entry["attributes"] = {name: base64.b64encode(value).decode() for name, value in change.old.attributes.items()}
    return entry


def _stored_content(folder: Folder, entry: _FileEntry) -> Content | None:
    if not entry["stored"]:
        return None
    content = folder.read(entry["stored"])
    if content is None:
        raise RepairError(f"{folder.path}/{entry['stored']} is missing, so nothing was restored.")
    if "attributes" not in entry:
        return content._replace(attributes=None)
    return content._replace(attributes={name: base64.b64decode(value) for name, value in entry["attributes"].items()})


def open_private(path: str, *, create: bool = False) -> Folder:
    folder = Folder(path, create={path: 0o700} if create else None)
    status = os.fstat(folder.fd)
    if status.st_uid != os.geteuid() or status.st_mode & 0o077:
        folder.close()
        raise Obstacle(f"{path} must belong to this login alone (mode 0700), since it holds private keys.")
    return folder


def _open_root(path: str) -> Folder:
    try:
        return open_private(path, create=True)
    except Obstacle:
        # An empty folder that is too open has no secrets yet, and can be made anew.
        with suppress(OSError):
            os.rmdir(path)
        return open_private(path, create=True)


def read_private(path: str) -> bytes:
    """A file that this repair or an earlier one has kept."""
    with closing(open_private(os.path.dirname(path))) as folder:
        content = folder.read(os.path.basename(path))
    if content is None:
        raise RepairError(f"{path} is gone. Run the repair again.")
    return content.data


@contextmanager
def leased(
    root_path: str, *, holder: str, agent: str, name: str, begin: bool, supersedes: str | None = None
) -> Iterator[Quarantine]:
    """Hold the node for one step. The lease outlives the step, so that two repairs never interleave.

    With `begin`, a lease is taken if it is free, has lapsed, or is that of `supersedes`, a run known to be dead.
    """
    with ExitStack() as stack:
        root = stack.enter_context(closing(_open_root(root_path)))
        try:
            fcntl.flock(root.fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise RepairError("Another repair is changing this node right now.", hold="agent_busy") from None
        lease = journal.read_json(os.path.join(root_path, journal.LEASE))
        other = lease.get("holder")
        if other != holder and not begin:
            raise RepairError("Another repair has taken over this node.")
        is_taken = other not in (None, holder, supersedes)
        if is_taken and abs(time.time() - lease.get("renewed", 0)) < LEASE_SECONDS:
            message = (
                f"Another repair ({other}) holds this node. Its lease lapses {LEASE_SECONDS} s after its last step."
            )
            raise RepairError(message, hold="agent_busy")
        root.write(journal.LEASE, _encoded({"holder": holder, "renewed": time.time()}))
        quarantine = Quarantine(root, holder=holder, agent=agent, name=name, stack=stack)
        try:
            quarantine.settle()
            yield quarantine
        except Exception:
            if begin:
                quarantine.abandon()
            quarantine.release()
            raise


def originals_in(path: str) -> dict[str, Content | None]:
    """What the files held before the repair in this folder replaced them."""
    with closing(open_private(path)) as folder:
        manifest = _manifest_in(path)
        if manifest.get("format") != journal.FORMAT:
            raise RepairError(f"{path} has no {journal.MANIFEST} of format {journal.FORMAT}.")
        # A file's first entry has what was there before the repair.
        return {entry["path"]: _stored_content(folder, entry) for entry in reversed(manifest["files"])}


def restore(path: str, *, holder: str, check_mode: bool) -> Restored:
    """Put back what a repair replaced. What is there now goes into a quarantine of its own."""
    path = os.path.abspath(path)
    originals = originals_in(path)
    manifest = _manifest_in(path)
    # One that was cut short may have come that far too.
    if journal.goal_of(path).get("revokes"):
        raise RepairError(
            "That repair has revoked the old certificate, or will. The agent would fail with the old files."
        )
    differing = {target: content for target, content in originals.items() if _differs(target, content)}
    if check_mode or not differing:
        return {"restored": sorted(differing), "quarantine": None}
    agent, name = manifest["agent"], manifest["name"]
    with leased(os.path.dirname(path), holder=holder, agent=agent, name=name, begin=True) as quarantine:
        restored = quarantine.replace(differing, at_once=agent == "puppet")
        quarantine.finish()
        return {"restored": sorted(restored), "quarantine": quarantine.path if restored else None}


def _differs(path: str, content: Content | None) -> bool:
    if not os.path.lexists(path):
        return content is not None
    with closing(Folder(os.path.dirname(path))) as folder:
        current = folder.read(os.path.basename(path))
    return not _are_alike(current, content and content.in_place_of(current))


def _encoded(value: Mapping[str, object]) -> Content:
    return _private(json.dumps(value, indent=1).encode())
