"""Finding a climb's hidden files outside a command's tree: in the data, and where prep has copied them."""

import contextlib
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from autolab.common.files import matches, may_match_within
from autolab.node_agent.environments.packages import Package

MAX_ENTRIES_SEARCHED = 50_000
MAX_HIDDEN = 500


class TooLarge(Exception):
    """A data folder has too many files to search for hidden ones, or too many of them are hidden."""


def in_data(name: str, target: Path, globs: Sequence[str]) -> list[Path]:
    """The paths that `--hide` matches in the data that the project opens as `name`."""
    if matches(name, globs):
        return [target]
    found, waiting, searched = list[Path](), [(name, target)], 0
    while waiting:
        folder_name, folder = waiting.pop()
        for entry in _entries(folder) if may_match_within(folder_name, globs) else ():
            searched, path = searched + 1, f"{folder_name}/{entry.name}"
            if searched > MAX_ENTRIES_SEARCHED or len(found) > MAX_HIDDEN:
                raise TooLarge
            if matches(path, globs):
                found.append(Path(entry.path))
            elif entry.is_dir(follow_symlinks=False):
                waiting.append((path, Path(entry.path)))
    return found


def _entries(folder: Path) -> Iterator[os.DirEntry[str]]:
    with contextlib.suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder) as entries:
        yield from entries


def is_copy(path: str, hidden: Collection[str]) -> bool:
    """Whether a file that prep made, such as `build/lib/lab/answers.py`, may be a copy of `src/lab/answers.py`."""
    return any(f"/{path}".endswith(f"/{each.removeprefix('src/')}") for each in hidden)


def in_installs(installs: Iterable[Package], hidden: Collection[str]) -> Iterator[Path]:
    """The copies of hidden files that `pip install .` has put among the packages, with their bytecode."""
    for package in installs if hidden else ():
        for path in package.files:
            if any(f"/{each}".endswith(f"/{path}") for each in hidden):
                copy = package.record.parent / path
                yield from (copy, *copy.parent.glob(f"__pycache__/{copy.stem}.*"))
