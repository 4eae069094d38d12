# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Replace a set of files whole or not at all.

Beside each file lie two hidden ones for a moment: the old file under a second name, and the new one. So all that needs
space is written before the first rename, and a rename that fails is undone by others.

No rename changes two names, and a key is no use without its certificate. So files that must change at once first
become links that lead through one switch to their old content. One rename turns the switch to the new content, and
then the files take their own names again. Wherever that is cut short, a reader finds all of the old or all of the new.

    certs/web1.pem -> SWITCH/2     SWITCH -> SWITCH.old     SWITCH.old/2 -> certs/(the hidden old file)
                                                            SWITCH.new/2 -> certs/(the hidden new file)
"""

from __future__ import annotations

import os
import stat
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Callable, Iterator, NamedTuple, Sequence, TypedDict

from .folders import HIDDEN, Content, Folder, Obstacle, RepairError

_OLD, _NEW, _STAND_IN = "old", "new", "stand-in"
_TRIAL = f"{HIDDEN}trial"


class Change(NamedTuple):
    """None stands for a file that is not there."""

    path: str
    old: Content | None
    new: Content | None


class Record(TypedDict):
    """All that it takes to tidy up after a swap that was cut short."""

    prefix: str
    paths: list[str]
    # The folder of the switch, if the files change at once.
    switch: str | None


def new_record(paths: Sequence[str], *, at_once: bool) -> Record:
    switch = None
    if at_once and len(paths) > 1:
        # Whoever reads one of the files must get through to the switch.
        switch = max(
            map(os.path.dirname, paths), key=lambda path: os.stat(path).st_mode & (stat.S_IXGRP | stat.S_IXOTH)
        )
    return {"prefix": HIDDEN + os.urandom(6).hex(), "paths": list(paths), "switch": switch}


class _File:
    def __init__(self, folder: Folder, path: str, prefix: str, number: int) -> None:
        self.folder, self.path, self.name = folder, path, os.path.basename(path)
        self.number = str(number)
        self._prefix = prefix

    def hidden(self, role: str) -> str:
        return f"{self._prefix}-{self.number}.{role}"

    def put(self, role: str) -> None:
        """Give a hidden file this one's name. If there is none, this one goes too."""
        try:
            self.folder.rename(self.hidden(role), self.name)
        except FileNotFoundError:
            with suppress(FileNotFoundError):
                os.unlink(self.name, dir_fd=self.folder.fd)

    def require_removable(self) -> None:
        """Linux checks all that would forbid a removal before it sees that this is no folder. Nothing is removed."""
        with _replacing(self.path), suppress(NotADirectoryError, FileNotFoundError):
            os.rmdir(self.name, dir_fd=self.folder.fd)

    def keep_old(self, old: Content) -> None:
        fd = self.folder.fd
        try:
            # With a hard link, what is put back is the very same file.
            os.link(self.name, self.hidden(_OLD), src_dir_fd=fd, dst_dir_fd=fd, follow_symlinks=False)
        except OSError:
            self.folder.stage(old, self.hidden(_OLD))


class Swap:
    """Whatever becomes of `rehearse` or `carry_out`, and even in a later process, `settle` must follow."""

    def __init__(self, record: Record, stack: ExitStack) -> None:
        self._prefix = record["prefix"]
        paths = {os.path.dirname(path) for path in record["paths"]}
        # A folder may be gone by the time that a later process settles the swap.
        self._folders = {path: stack.enter_context(closing(Folder(path))) for path in paths if os.path.isdir(path)}
        self._files = [
            _File(self._folders[os.path.dirname(path)], path, self._prefix, number)
            for number, path in enumerate(record["paths"], 1)
            if os.path.dirname(path) in self._folders
        ]
        self._switch = self._folders.get(record["switch"] or "")

    def rehearse(self, changes: Sequence[Change]) -> None:
        """Each file gives way to a copy of itself and takes its place again, so a reader sees no change."""
        self._prepare(changes)
        for file, change in zip(self._files, changes):
            if change.old:
                file.folder.discard(file.hidden(_STAND_IN))
                file.folder.stage(change.old, file.hidden(_STAND_IN))
                with _replacing(file.path):
                    file.folder.rename(file.hidden(_STAND_IN), file.name)
                    file.folder.rename(file.hidden(_OLD), file.name)

    def carry_out(self, changes: Sequence[Change], when_ready: Callable[[], None] | None = None) -> None:
        self._prepare(changes)
        self._sync()
        if when_ready:
            when_ready()
            # A catalog that purges a folder may have been applied meanwhile.
            for file, change in zip(self._files, changes):
                if change.new and file.hidden(_NEW) not in os.listdir(file.folder.fd):
                    raise RepairError(f"Something has removed the new content of {file.path} from its folder.")
        if self._switch:
            self._change_at_once(self._switch)
        else:
            self._change_in_turn(changes)

    def settle(self) -> None:
        """Make each link into the file that it now leads to, and remove what is hidden."""
        if self._switch:
            side = _NEW if self._switch.target_of(self._prefix) == self._side(_NEW) else _OLD
            for file in self._files:
                if file.folder.target_of(file.name) == self._way_through(self._switch, file):
                    try:
                        file.put(side)
                    except OSError as error:
                        raise RepairError(
                            f"{file.path} stays a link to its {side} content, which works, until a repair can "
                            f"replace it: {error.strerror}."
                        ) from None
        self._sync()
        for file in self._files:
            for role in (_OLD, _NEW, _STAND_IN):
                file.folder.discard(file.hidden(role))
            file.folder.discard(_TRIAL)
        if self._switch:
            self._remove_switch(self._switch)

    def _prepare(self, changes: Sequence[Change]) -> None:
        for file in self._files:
            file.require_removable()
        for folder in self._folders.values():
            _require_tidy(folder)
        for file, change in zip(self._files, changes):
            if change.old:
                file.keep_old(change.old)
            if change.new:
                file.folder.stage(change.new, file.hidden(_NEW))
        if self._switch:
            self._build_switch(self._switch)

    def _change_in_turn(self, changes: Sequence[Change]) -> None:
        for count, (file, change) in enumerate(zip(self._files, changes)):
            try:
                if change.new:
                    file.folder.rename(file.hidden(_NEW), file.name)
                else:
                    os.unlink(file.name, dir_fd=file.folder.fd)
            except OSError as error:
                _put_back(self._files[:count])
                raise Obstacle(f"Cannot replace {file.path}", error) from None

    def _change_at_once(self, switch: Folder) -> None:
        for file in self._files:
            with _replacing(file.path):
                file.folder.rename(file.hidden(_STAND_IN), file.name)
        self._sync()
        with _replacing(switch.path):
            switch.rename(self._side("next"), self._prefix)
        os.fsync(switch.fd)

    def _build_switch(self, switch: Folder) -> None:
        for side in (_OLD, _NEW):
            path = os.path.join(switch.real_path, self._side(side))
            with closing(Folder(path, create={})) as folder:
                for file in self._files:
                    target = os.path.join(file.folder.real_path, file.hidden(side))
                    folder.stage(_link_to(os.path.relpath(target, path)), file.number)
                os.fsync(folder.fd)
        switch.stage(_link_to(self._side(_OLD)), self._prefix)
        switch.stage(_link_to(self._side(_NEW)), self._side("next"))
        for file in self._files:
            file.folder.stage(_link_to(self._way_through(switch, file)), file.hidden(_STAND_IN))

    def _remove_switch(self, switch: Folder) -> None:
        switch.discard(self._prefix)
        switch.discard(self._side("next"))
        for side in (_OLD, _NEW):
            with suppress(Obstacle, OSError), closing(Folder(os.path.join(switch.path, self._side(side)))) as folder:
                for name in os.listdir(folder.fd):
                    folder.discard(name)
                os.rmdir(self._side(side), dir_fd=switch.fd)

    def _side(self, side: str) -> str:
        return f"{self._prefix}.{side}"

    def _way_through(self, switch: Folder, file: _File) -> str:
        # Relative, so that it also holds in a container that has the folders under another name.
        return os.path.relpath(os.path.join(switch.real_path, self._prefix, file.number), file.folder.real_path)

    def _sync(self) -> None:
        for folder in self._folders.values():
            os.fsync(folder.fd)


def _require_tidy(folder: Folder) -> None:
    """An append-only folder would keep whatever is written there, so that is tried with one empty file."""
    try:
        with suppress(FileExistsError):
            os.close(os.open(_TRIAL, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder.fd))
        os.unlink(_TRIAL, dir_fd=folder.fd)
    except OSError as error:
        raise Obstacle(f"Cannot write in {folder.path}", error) from None


def _put_back(files: Sequence[_File]) -> None:
    stuck = []
    for file in reversed(files):
        try:
            file.put(_OLD)
        except OSError as error:
            stuck.append(f"{file.path} ({error.strerror})")
    if stuck:
        raise RepairError(
            f"The files were only partly replaced, and {', '.join(stuck)} could not be put back. "
            "Remove the cause, and run the repair again."
        )


def _link_to(target: str) -> Content:
    return Content(os.fsencode(target), link=True)


@contextmanager
def _replacing(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Obstacle(f"Cannot replace {path}", error) from None
