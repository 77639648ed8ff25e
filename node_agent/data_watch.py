"""Detecting which files under `--data` a command changes, at a cost that does not grow with the data.

Writes by any program are found by comparing a limited number of entries before and after, the shallowest first. Writes
by Python programs are also found at any depth, because the hook records them.
"""

import contextlib
import itertools
import json
import os
import stat
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from autolab.common.home import write_private

MAX_ENTRIES = 2000
MAX_ENTRIES_PER_FOLDER = 200
MAX_S = 0.25
"""The time limit for taking a snapshot, in case of a slow network disk."""

Snapshot = dict[str, list[int]]
"""For each path: whether it is a folder, its size, and when it was last modified."""


def _stat(path: str) -> list[int]:
    try:
        found = Path(path).stat()
    except OSError:
        return []
    return [stat.S_ISDIR(found.st_mode), found.st_size, found.st_mtime_ns]


def _entries(folder: str, limit: int) -> list[str]:
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        return [entry.path for entry in itertools.islice(entries, limit)]
    return []


def save(file: Path, roots: Sequence[Path]) -> None:
    """Save a snapshot to disk, so that a restarted daemon can still compare with it."""
    if roots:
        write_private(file, json.dumps(snapshot(root.resolve() for root in roots)))


def changes_since(file: Path) -> dict[str, float]:
    return changes(json.loads(file.read_text())) if file.exists() else {}


def snapshot(roots: Iterable[Path]) -> Snapshot:
    seen, waiting, deadline = Snapshot(), deque(map(str, roots)), time.monotonic() + MAX_S
    while waiting and (not seen or time.monotonic() < deadline):
        seen[path] = info = _stat(path := waiting.popleft())
        if info and info[0]:
            waiting += _entries(path, max(0, min(MAX_ENTRIES_PER_FOLDER, MAX_ENTRIES - len(seen) - len(waiting))))
    return seen


def changes(before: Snapshot) -> dict[str, float]:
    """The paths created, changed or deleted since a snapshot, with their times. A huge folder may be listed whole."""
    found: dict[str, float] = {}
    deadline = time.monotonic() + 2 * MAX_S
    for path, old in before.items():
        if (new := _stat(path)) == old:
            continue
        if not (old and new and new[0]):
            found[path] = _modified_at(new or _stat(str(Path(path).parent)))
        elif time.monotonic() < deadline:
            entries = _entries(path, MAX_ENTRIES + 1)
            added = {each: info for each in entries if each not in before and (info := _stat(each))[2:] >= old[2:]}
            is_unexplained = len(entries) > MAX_ENTRIES and not added
            found |= {each: _modified_at(info) for each, info in ({path: new} if is_unexplained else added).items()}
    return found


def _modified_at(info: list[int]) -> float:
    return info[2] / 1e9 if info else 0


def as_project_paths(paths: Iterable[str], links: Mapping[str, Path]) -> Iterator[str]:
    """Convert real paths to those that the project's code uses.

    Lock files and bytecode hold no state, so are skipped.
    """
    targets = {name: target.resolve() for name, target in links.items()}
    for path in map(Path, paths):
        if path.suffix != ".lock" and "__pycache__" not in path.parts:
            inside = (Path(name, path.relative_to(top)) for name, top in targets.items() if path.is_relative_to(top))
            yield from (f"{each}{'/' * path.is_dir()}" for each in itertools.islice(inside, 1))
