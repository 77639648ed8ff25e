"""When prep must run, and which runs may execute at the same time.

Prep changes three things: its slot's tree, the layer of packages for its dependencies, and the data that the node's
slots share. Only the last can affect another run.
"""

import json
import re
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Self

from autolab.common.digests import digest
from autolab.common.files import is_within, matches
from autolab.common.git import Entry
from autolab.common.home import write_private
from autolab.node_agent.shell_syntax import parse

ReadBlob = Callable[[str], bytes]

POLL_S = 0.2
_DEPENDENCY_FILES = [
    *("*requirements*.txt", "requirements*.in", "requirements/", "constraints*.txt", "environment*.y*ml", "*.lock"),
    *("pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "uv.toml", "pylock*.toml", ".python-version", "*.whl"),
    *("package.json", "package-lock.json", "Cargo.toml", "go.mod", "go.sum"),
]
# An edit to one of these does nothing until it is built, and prep may be the build.
_BUILD_FILES = [
    *("Makefile", "CMakeLists.txt", "*.cmake", "meson.build", "*.c", "*.cc", "*.cpp", "*.cxx", "*.h", "*.hpp"),
    *("*.cu", "*.cuh", "*.hip", "*.pyx", "*.pxd", "*.pxi", "*.f", "*.f90", "*.rs", "*.go", "*.proto"),
]
_INSTALL = re.compile(
    r"(\w+=\S* +)*(python[\d.]* +-m +)?"
    r"((uv +)?pip[\d.]*|uv|(conda|mamba|micromamba)( +env)?|poetry|pdm|python[\d.]* +setup\.py) +"
    r"(-\S+ +)*(install|uninstall|sync|update|develop)\b(?!.* (-t|--target|-p|--prefix|--python)\b)[^|]*"
)
"""A command that installs packages into the active environment, and does nothing else."""
_SHELL_SETUP = re.compile(r"(cd|export|set) [^|`(]*")


class Aborted(Exception):
    """The daemon asked for the run to end."""


@dataclass(frozen=True)
class PrepKeys:
    shared: str
    """A hash of what determines the data: the parts of the command that are not installs, and the files they name.

    Empty for a prep that only installs packages.
    """
    tree: str
    """A hash of `shared`, `packages` and every compiled source."""
    packages: str = ""
    """A hash of the command, the dependency files, and the files and scripts that may decide what is installed."""
    entries: Mapping[str, Entry] = field(default_factory=dict, compare=False, repr=False)

    @classmethod
    def of(
        cls, command: str, entries: Mapping[str, Entry], data: Mapping[str, Path], read_blob: ReadBlob = lambda _: b""
    ) -> Self:
        parts = [part.strip() for part in re.split(r"&&|[;\n]", command) if part.strip()]
        installs = [part for part in parts if _INSTALL.fullmatch(part)]
        others = [part for part in parts if part not in installs and not _SHELL_SETUP.fullmatch(part)]
        built = {path: entry.blob for path, entry in entries.items() if matches(path, _BUILD_FILES)}
        sources = {path: entry.blob for path, entry in entries.items() if path not in built}
        inputs, setup = _inputs_of(others, sources, read_blob), [part for part in parts if part not in installs]
        # Any script may install packages. Where the command itself does, only a shell script is expected to as well.
        listed = {path: blob for path, blob in sources.items() if matches(path, _DEPENDENCY_FILES)}
        scripts = {path: blob for path, blob in inputs.items() if path.endswith(".sh")}
        scripts |= {} if installs else _named_by(others, sources)
        packages = digest(command, listed, scripts, _named_by(installs, sources))
        shared = digest(setup, inputs, data) if others else ""
        return cls(shared, digest(shared, packages, built), packages, entries)

    def of_files(self, paths: Iterable[str]) -> str:
        return digest({path: self.entries[path].blob for path in paths if path in self.entries})


def _inputs_of(parts: Sequence[str], blobs: Mapping[str, str], read_blob: ReadBlob) -> dict[str, str]:
    """The files that these parts of a command name, and, recursively, the files that those shell scripts name."""
    inputs, followed = dict[str, str](), set[str]()
    while parts:
        inputs |= _named_by(parts, blobs, folders=True)
        scripts = {path for path in _named_by(parts, blobs) if path.endswith(".sh")} - followed
        followed |= scripts
        parts = [part for path in scripts for part in _parts_that_read(read_blob(blobs[path]).decode(errors="replace"))]
    return inputs


def _parts_that_read(script: str) -> Iterator[str]:
    """A script's commands that may read files. A file named only in a comment or an `echo` must not rerun prep."""
    for command in parse(script).commands:
        part = " ".join([*command.words, *command.redirections])
        is_message = command.words[:1] in (["echo"], ["printf"])
        if not (is_message or _INSTALL.fullmatch(part) or _SHELL_SETUP.fullmatch(part)):
            yield part


def _named_by(parts: Sequence[str], blobs: Mapping[str, str], *, folders: bool = False) -> dict[str, str]:
    """The files that these parts of a command name, by their path, by their own name or as a module."""
    text = " ".join(parts)
    words = {word.removeprefix("./").rstrip("/") for word in re.split(r"""[\s;&|<>()='"]+""", text)} - {""}
    named = words | {word.replace(".", "/") + ending for word in words for ending in ("", ".py")}
    return {
        path: blob
        for path, blob in (blobs.items() if parts else ())
        if path in named or path in text or path.rpartition("/")[2] in words or (folders and is_within(path, named))
    }


@contextmanager
def acquired(lock: threading.Lock, aborted: threading.Event) -> Iterator[None]:
    while not lock.acquire(timeout=POLL_S):
        if aborted.is_set():
            raise Aborted
    try:
        yield
    finally:
        lock.release()


@dataclass(frozen=True)
class DataRecord:
    """The record of the last prep that could have changed a climb's data on this node."""

    shared: str = ""
    packages: str = ""
    code: str = ""
    """A hash of the contents of the files in `read`."""
    read: list[str] = field(default_factory=list)
    """The commit's files that any prep has been seen to read, such as the modules that its script imports."""
    wrote: bool = False
    has_ever_written: bool = False
    untouched_tree: str = ""
    """The tree key of that prep, if its caller said that it left the tree alone."""

    def inputs_of(self, keys: PrepKeys) -> tuple[str, str, str]:
        """The keys that the data depends on. Packages and code do not matter if prep writes no data."""
        code = keys.of_files(self.read) if self.has_ever_written else ""
        return (keys.shared, keys.packages if self.wrote else "", code) if keys.shared else ("", "", "")


@dataclass
class SharedPrep:
    """Coordinates prep between one climb's slots on this node, which share their data."""

    record: Path
    deciding: threading.Lock = field(default_factory=threading.Lock)
    """Held from the check whether prep must run until prep has ended."""
    periods: deque[list[float]] = field(default_factory=lambda: deque(maxlen=1000), kw_only=True)
    """When each recent prep that may write data began and ended."""
    _changed: threading.Condition = field(default_factory=threading.Condition)
    _active: list[PrepKeys] = field(default_factory=list)
    _queue: deque[object] = field(default_factory=deque)

    @contextmanager
    def admitted(self, keys: PrepKeys, aborted: threading.Event) -> Iterator[None]:
        """Wait, first come first served, until no active run needs different data.

        Each could spoil the other's score.
        """
        ticket = object()
        with self._changed:
            self._queue.append(ticket)
            try:
                while self._queue[0] is not ticket or self._conflicts(keys):
                    if aborted.is_set():
                        raise Aborted
                    self._changed.wait(POLL_S)
            finally:
                self._queue.remove(ticket)
                self._changed.notify_all()
            self._active.append(keys)
        try:
            yield
        finally:
            with self._changed:
                self._active = [other for other in self._active if other is not keys]
                self._changed.notify_all()

    def _conflicts(self, keys: PrepKeys) -> bool:
        last = self._last()
        return any(last.inputs_of(other) != last.inputs_of(keys) for other in self._active)

    def _last(self) -> DataRecord:
        try:
            return DataRecord(**json.loads(self.record.read_text()))
        except (FileNotFoundError, ValueError, TypeError):  # A TypeError means the format of 0.1.0, so prep runs again.
            return DataRecord()

    def code_key(self, keys: PrepKeys) -> str:
        return keys.of_files(self._last().read if keys.shared else ())

    def is_current(self, keys: PrepKeys) -> bool:
        last = self._last()
        made_from = last.shared, last.packages if last.wrote else "", last.code if last.has_ever_written else ""
        return not keys.shared or last.inputs_of(keys) == made_from

    def serves_every_slot(self, keys: PrepKeys) -> bool:
        """Kept for programs written against 0.1.0. The node asks its layer, which also knows about packages."""
        return self.is_current(keys) and self._last().untouched_tree == keys.tree

    def may_be_rewritten(self, keys: PrepKeys) -> bool:
        return bool(keys.shared) and (self._last().wrote or not self.is_current(keys))

    def forget(self) -> None:
        self._save(replace(self._last(), shared=""))

    def remember(
        self, keys: PrepKeys, *, read: Iterable[str] = (), wrote: bool = True, left_tree_alone: bool = False
    ) -> None:
        last = self._last()
        files = sorted({*last.read, *(path for path in read if path in keys.entries)})
        code, tree = keys.of_files(files), keys.tree if left_tree_alone else ""
        self._save(DataRecord(keys.shared, keys.packages, code, files, wrote, wrote or last.has_ever_written, tree))

    def _save(self, record: DataRecord) -> None:
        write_private(self.record, json.dumps(asdict(record)))


_by_record: dict[Path, SharedPrep] = {}


def shared_prep(record: Path) -> SharedPrep:
    return _by_record.setdefault(record, SharedPrep(record))
