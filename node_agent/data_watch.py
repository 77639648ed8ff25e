"""Noticing which files under `--data` a command changes, at a cost that does not grow with the data.

A program in any language is caught by comparing a bounded number of entries, the shallowest first. Python programs are
also caught anywhere, by the hook's notes.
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
"""For a slow network disk."""

Snapshot = dict[str, list[int]]
"""For each path: whether it is a folder, its size, and when it was last modified."""


def _facts(path: str) -> list[int]:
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
    """On disk, so that a restarted daemon can still compare."""
    if roots:
        write_private(file, json.dumps(snapshot(root.resolve() for root in roots)))


def changes_since(file: Path) -> dict[str, float]:
    return changes(json.loads(file.read_text())) if file.exists() else {}


def snapshot(roots: Iterable[Path]) -> Snapshot:
    seen, waiting, deadline = Snapshot(), deque(map(str, roots)), time.monotonic() + MAX_S
    while waiting and (not seen or time.monotonic() < deadline):
        seen[path] = facts = _facts(path := waiting.popleft())
        if facts and facts[0]:
            waiting += _entries(path, max(0, min(MAX_ENTRIES_PER_FOLDER, MAX_ENTRIES - len(seen) - len(waiting))))
    return seen


def changes(before: Snapshot) -> dict[str, float]:
    """What has been created, changed or deleted since, and when. A very large folder may stand for its files."""
    found: dict[str, float] = {}
    deadline = time.monotonic() + 2 * MAX_S
    for path, old in before.items():
        if (new := _facts(path)) == old:
            continue
        if not (old and new and new[0]):
            found[path] = _modified_at(new or _facts(str(Path(path).parent)))
        elif time.monotonic() < deadline:
            entries = _entries(path, MAX_ENTRIES + 1)
            added = {each: facts for each in entries if each not in before and (facts := _facts(each))[2:] >= old[2:]}
            is_unexplained = len(entries) > MAX_ENTRIES and not added
            found |= {each: _modified_at(facts) for each, facts in ({path: new} if is_unexplained else added).items()}
    return found


def _modified_at(facts: list[int]) -> float:
    return facts[2] / 1e9 if facts else 0


def as_project_paths(paths: Iterable[str], links: Mapping[str, Path]) -> Iterator[str]:
    """As the project's code names them. Lock files and bytecode hold no state, and are left out."""
    targets = {name: target.resolve() for name, target in links.items()}
    for path in map(Path, paths):
        if path.suffix != ".lock" and "__pycache__" not in path.parts:
            inside = (Path(name, path.relative_to(top)) for name, top in targets.items() if path.is_relative_to(top))
            yield from (f"{each}{'/' * path.is_dir()}" for each in itertools.islice(inside, 1))
