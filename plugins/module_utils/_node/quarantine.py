# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""One repair's folder on the node: every file that it replaces is kept there first."""

from __future__ import annotations

import fcntl
import json
import os
import time
from contextlib import ExitStack, closing, contextmanager
from typing import Any, Iterable, Iterator, Mapping

from . import journal
from .folders import Content, Folder, RepairError

LEASE_SECONDS = 300
# Room for the certificate, bundle and CRL that arrive after the point of no return.
_SPARE_BYTES = 1024 * 1024


def _private(data: bytes) -> Content:
    return Content(data, 0o600, (os.geteuid(), os.getegid()))


class Quarantine:
    """Use `leased` to get one. A run is known by `holder`, which ends in a token that is safe in a file name."""

    def __init__(self, root: Folder, *, holder: str, agent: str, name: str, stack: ExitStack) -> None:
        self._root = root
        self._stack = stack
        # What the repair sets out to do, so that a later run can finish it. The first step gives it.
        self.goal: Mapping[str, Any] | None = None
        token = "".join(filter(str.isalnum, holder.rpartition(":")[2]))
        suffix = f"-{agent}-{token}"
        earlier = [each for each in journal.folders(root.path) if each.endswith(suffix)]
        dated = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime()) + suffix
        self.path = os.path.join(root.path, earlier[0] if earlier else dated)
        self._manifest = journal.read_json(os.path.join(self.path, journal.MANIFEST)) or {
            "format": journal.FORMAT,
            "agent": agent,
            "name": name,
            "finished": False,
            "files": [],
        }

    def open(self) -> None:
        """Make the folder. From now on the node shows a repair that is unfinished."""
        if self.goal:
            self._folder().write(journal.GOAL, _encoded(self.goal))
            self.goal = None
        self._save()

    def keep(self, name: str, data: bytes) -> None:
        """Store a file of the repair's own."""
        self.open()
        self._folder().write(name, _private(data))

    def path_of(self, name: str) -> str:
        return os.path.join(self.path, name)

    def kept(self, name: str) -> bytes:
        return read_private(self.path_of(name))

    def require_room(self, paths: Iterable[str], folder_modes: Mapping[str, int]) -> None:
        """Establish that later steps can write these files."""
        for path in sorted({os.path.dirname(each) for each in paths}):
            with closing(Folder(path, create=folder_modes)) as folder:
                space = os.fstatvfs(folder.fd)
                if space.f_blocks and space.f_bavail * space.f_frsize < _SPARE_BYTES:
                    raise RepairError(f"No space left in {path}: the repair needs {_SPARE_BYTES // 1024} KiB.")
                folder.discard(folder.stage(Content(b"\n")))

    def replace(self, changes: Mapping[str, Content | None]) -> list[str]:
        """Put new content in place, or with None only move a file aside. Returns the paths that changed.

        All that needs space is written before the first rename, so a full disk changes nothing.
        """
        ready = []
        for path, content in changes.items():
            if content is None and not os.path.lexists(path):
                continue
            folder = self._stack.enter_context(closing(Folder(os.path.dirname(path), create={})))
            old = folder.read(os.path.basename(path))
            if content and old and (old.data, old.link) == (content.data, content.link):
                continue
            if content and old and not old.link and not content.owner:
                content = content._replace(mode=old.mode, owner=old.owner)
            staged = folder.stage(content) if content else None
            if staged:
                self._stack.callback(folder.discard, staged)
            self._store(path, old)
            ready.append((path, folder, staged))
        if ready:
            self._save()
        for path, folder, staged in ready:
            if staged:
                folder.commit(staged, os.path.basename(path))
            else:
                os.unlink(os.path.basename(path), dir_fd=folder.fd)
        # Only now, so that a key and its certificate are apart for no longer than two renames take.
        for folder in {entry[1] for entry in ready}:
            os.fsync(folder.fd)
        return [entry[0] for entry in ready]

    def finish(self) -> None:
        """Close this repair and those that it resumed, so that their old identity is not used again."""
        for path in journal.unfinished(self._root.path, self._manifest["name"]):
            manifest = journal.read_json(os.path.join(path, journal.MANIFEST))
            with closing(Folder(path)) as folder:
                folder.write(journal.MANIFEST, _encoded({**manifest, "finished": True}))
        self.release()

    def release(self) -> None:
        self._root.discard(journal.LEASE)

    def _store(self, path: str, old: Content | None) -> None:
        files = self._manifest["files"]
        if old is None and any(entry["path"] == path for entry in files):
            return
        stored = None
        if old:
            stored = f"{len(files) + 1}-{os.path.basename(path)}"[-200:]
            self._folder().write(stored, old)
        files.append({"path": path, "stored": stored})

    def _save(self) -> None:
        self._folder().write(journal.MANIFEST, _encoded(self._manifest))

    def _folder(self) -> Folder:
        return self._stack.enter_context(closing(open_private(self.path, create=True)))


def open_private(path: str, *, create: bool = False) -> Folder:
    folder = Folder(path, create={path: 0o700} if create else None)
    status = os.fstat(folder.fd)
    if status.st_uid != os.geteuid() or status.st_mode & 0o077:
        folder.close()
        raise RepairError(f"{path} must belong to this login alone (mode 0700), since it holds private keys.")
    return folder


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
        root = stack.enter_context(closing(open_private(root_path, create=True)))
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
            yield quarantine
        except Exception:
            quarantine.release()
            raise


def restore(path: str, *, holder: str, check_mode: bool) -> dict[str, Any]:
    """Put back what a repair replaced. What is there now goes into a quarantine of its own."""
    path = os.path.abspath(path)
    with closing(open_private(path)) as folder:
        manifest = journal.read_json(os.path.join(path, journal.MANIFEST))
        if manifest.get("format") != journal.FORMAT:
            raise RepairError(f"{path} has no {journal.MANIFEST} of format {journal.FORMAT}.")
        originals: dict[str, Content | None] = {}
        for entry in reversed(manifest["files"]):
            content = None
            if entry["stored"]:
                content = folder.read(entry["stored"])
                if content is None:
                    raise RepairError(f"{path}/{entry['stored']} is missing, so nothing was restored.")
            originals[entry["path"]] = content
    differing = {target: content for target, content in originals.items() if _current(target) != content}
    if check_mode or not differing:
        return {"restored": sorted(differing), "quarantine": None}
    identity = {"agent": manifest["agent"], "name": manifest["name"]}
    with leased(os.path.dirname(path), holder=holder, begin=True, **identity) as quarantine:
        restored = quarantine.replace(differing)
        quarantine.finish()
        return {"restored": sorted(restored), "quarantine": quarantine.path if restored else None}


def _current(path: str) -> Content | None:
    if not os.path.lexists(path):
        return None
    with closing(Folder(os.path.dirname(path))) as folder:
        return folder.read(os.path.basename(path))


def _encoded(value: Mapping[str, Any]) -> Content:
    return _private(json.dumps(value, indent=1).encode())
