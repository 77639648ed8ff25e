"""When prep must run, and which runs may be beside it.

Prep changes two things: its slot's tree, and whatever the node's slots share, such as data and installed packages.
"""

import hashlib
import json
import re
import threading
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from autolab.common.files import is_within, matches
from autolab.common.git import Entry
from autolab.common.home import write_private

POLL_S = 0.2
_DEPENDENCY_FILES = [
    *("requirements*.txt", "requirements/", "constraints*.txt", "pyproject.toml", "setup.py", "setup.cfg", "Pipfile"),
    *("environment*.y*ml", "*.lock", "package.json", "package-lock.json", "Cargo.toml", "go.mod", "go.sum"),
]
# An edit to one of these does nothing until it is built, and prep may be the build.
_BUILD_FILES = [
    "Makefile",
    "CMakeLists.txt",
    "*.c",
    "*.cc",
    "*.cpp",
    "*.cu",
    "*.cuh",
    "*.h",
    "*.hpp",
    "*.pyx",
    "*.rs",
    "*.go",
]


class Aborted(Exception):
    """The daemon asked for the run to end."""


@dataclass(frozen=True)
class PrepKeys:
    shared: str
    """Changes with the command, with a file, folder or module that it names, and with any dependency file."""
    tree: str
    """Also changes with any compiled source."""

    @classmethod
    def of(cls, command: str, entries: Mapping[str, Entry], data: Mapping[str, Path]) -> Self:
        words = {word.removeprefix("./").rstrip("/") for word in re.split(r"""[\s;&|<>()='"]+""", command)} - {""}
        named = words | {word.replace(".", "/") + ending for word in words for ending in ("", ".py")}
        built = {path: entry.blob for path, entry in entries.items() if matches(path, _BUILD_FILES)}
        inputs = {
            path: entry.blob
            for path, entry in entries.items()
            if is_within(path, named) or path in command or Path(path).name in words or matches(path, _DEPENDENCY_FILES)
        }
        shared = _digest(command, {path: blob for path, blob in inputs.items() if path not in built}, data)
        return cls(shared, _digest(shared, built))


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()


@contextmanager
def holding(lock: threading.Lock, aborted: threading.Event) -> Iterator[None]:
    while not lock.acquire(timeout=POLL_S):
        if aborted.is_set():
            raise Aborted
    try:
        yield
    finally:
        lock.release()


@dataclass
class SharedPrep:
    """What one climb's slots share on this node, and which prep left it as it is."""

    record: Path
    deciding: threading.Lock = field(default_factory=threading.Lock)
    """Held from asking whether prep must run until it has."""
    _changed: threading.Condition = field(default_factory=threading.Condition)
    _inside: list[str] = field(default_factory=list)
    _line: deque[object] = field(default_factory=deque)

    @contextmanager
    def admitted(self, keys: PrepKeys, aborted: threading.Event) -> Iterator[None]:
        """A run waits for those under another prep to end, or each could be scored on the other's data."""
        ticket = object()
        with self._changed:
            self._line.append(ticket)
            try:
                while self._line[0] is not ticket or set(self._inside) - {keys.shared}:
                    if aborted.is_set():
                        raise Aborted
                    self._changed.wait(POLL_S)
            finally:
                self._line.remove(ticket)
                self._changed.notify_all()
            self._inside.append(keys.shared)
        try:
            yield
        finally:
            with self._changed:
                self._inside.remove(keys.shared)
                self._changed.notify_all()

    def _last(self) -> list[object]:
        return list(json.loads(self.record.read_text())) if self.record.exists() else []

    def is_current(self, keys: PrepKeys) -> bool:
        return self._last()[:1] == [keys.shared]

    def serves_every_slot(self, keys: PrepKeys) -> bool:
        """A prep that leaves nothing in its tree, such as a download, need not run in each."""
        return self._last() == [keys.shared, keys.tree, True]

    def forget(self) -> None:
        self.record.unlink(missing_ok=True)

    def remember(self, keys: PrepKeys, *, left_tree_alone: bool) -> None:
        write_private(self.record, json.dumps([keys.shared, keys.tree, left_tree_alone]))


_by_record: dict[Path, SharedPrep] = {}


def shared_prep(record: Path) -> SharedPrep:
    return _by_record.setdefault(record, SharedPrep(record))
