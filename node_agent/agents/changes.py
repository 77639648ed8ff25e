"""Finding what a coding agent has changed in its checkout."""

import os
import stat
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from autolab.common.files import MAX_FILE_BYTES, is_safe_path, matches
from autolab.common.protocol import MAX_FILES_KEPT, Assignment
from autolab.node_agent.commands.scratch import written_in
from autolab.node_agent.worktree import WorkTree

MAX_TOTAL_BYTES = 3 * MAX_FILE_BYTES
MAX_PATH_CHARACTERS = 500
_LITTER = (".*_cache", ".claude", ".codex", ".gemini", ".opencode")


class File(NamedTuple):
    content: bytes
    is_executable: bool


@dataclass
class Changes:
    changed: dict[str, File] = field(default_factory=dict)
    deleted: list[str] = field(default_factory=list)
    unsent: list[str] = field(default_factory=list)


def changes_in(tree: WorkTree, setup: Assignment, secrets: Sequence[str]) -> Changes:
    """The checkout's own files come first, then new ones near the top, so that litter cannot crowd out the change."""
    found, tracked, room = Changes(), set(tree.files()), MAX_TOTAL_BYTES
    paths = [path for path in written_in(tree, setup) if path in tracked or not matches(path, _LITTER)]
    for path in sorted(filter(_can_be_named, paths), key=lambda path: (path not in tracked, path.count("/"))):
        is_gone = not os.path.lexists(tree.path / path) or (tree.path / path).is_dir()
        if is_gone and len(found.deleted) < MAX_FILES_KEPT:
            found.deleted += [path] * (path in tracked)
            continue
        file = _read(tree.path / path, min(room, MAX_FILE_BYTES)) if len(found.changed) < MAX_FILES_KEPT else None
        if file and not any(secret.encode() in file.content for secret in secrets):
            found.changed[path], room = file, room - len(file.content)
        elif len(found.unsent) < MAX_FILES_KEPT:
            found.unsent.append(path)
    return found


def _can_be_named(path: str) -> bool:
    return path.isprintable() and path == path.strip() and len(path) <= MAX_PATH_CHARACTERS and is_safe_path(path)


def _read(path: Path, most_bytes: int) -> File | None:
    """This process is not confined, so it must never follow a link that the agent made."""
    try:
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            facts = os.fstat(file.fileno())
            is_ordinary = stat.S_ISREG(facts.st_mode) and path.resolve() == path
            if is_ordinary and os.path.samestat(facts, path.lstat()) and facts.st_size <= most_bytes:
                return File(file.read(most_bytes), bool(facts.st_mode & stat.S_IXUSR))
    except OSError:
        pass
    return None
