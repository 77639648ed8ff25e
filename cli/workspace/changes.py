"""Finding a workspace's changes without opening its other files, by the sizes and times that git's index records.

A file counts as unchanged only if the index vouches for it. So it must never vouch for a file whose contents could
keep it out of an upload, or whose next edit could leave its size and times as they are: see `staging`.
"""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from autolab.common.git import Git
from autolab.common.selection import objection_to

COARSEST_TIMESTAMP_S = 2


@dataclass(frozen=True)
class Comparison:
    """A work tree beside a git tree."""

    staged: set[str]
    """The paths in the index."""
    unchanged: set[str]
    doubtful: set[str]
    """The tree's other paths. Their files were edited, touched or deleted, or the index does not vouch for them."""


def compare(git: Git, tree: str) -> Comparison:
    # Two steps, since one would not list a file that was added to the index and then deleted.
    fields = git.paths("diff-index", "--cached", "-z", "--name-status", "--no-renames", tree)
    statuses = dict(zip(fields[1::2], fields[::2], strict=True))
    differing = {*statuses, *git.paths("diff-files", "-z", "--name-only")}
    staged = set(git.paths("ls-files", "-z"))
    return Comparison(staged, staged - differing, {path for path in differing if statuses.get(path) != "A"})


@contextmanager
def staging(git: Git, root: Path, paths: Iterable[str]) -> Iterator[None]:
    """Around writing these paths to the index. It then forgets the times of those that must be read again."""
    recent_s = time.time() - COARSEST_TIMESTAMP_S
    yield
    if unsafe := {path for path in paths if _must_be_read_again(root / path, recent_s)}:
        records = (each for each in git.paths("ls-files", "-z", "--stage") if each.partition("\t")[2] in unsafe)
        git.run("update-index", "-z", "--index-info", stdin=os.fsencode("".join(f"{each}\0" for each in records)))


def _must_be_read_again(file: Path, recent_s: float) -> bool:
    """Git compares whole seconds. It rereads a file that was modified just now, but not one that was backdated."""
    try:
        facts = file.lstat()
        is_backdated = int(facts.st_mtime) < int(facts.st_ctime)
        return (is_backdated and facts.st_ctime > recent_s) or bool(objection_to(file))
    except OSError:
        return True
