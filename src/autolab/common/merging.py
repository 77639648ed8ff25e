"""Three-way merges of trees, with no work tree and any ancestor."""

import tempfile
from pathlib import Path

from autolab.common.git import EXECUTABLE, FILE, Conflict, Entry, Git


def merge_trees(git: Git, ancestor: str, ours: str, theirs: str) -> str:
    """The tree that has what both sides changed since `ancestor`. Raises Conflict, naming the files."""
    our_changes = {path: entry for path, (_, entry) in git.changed_entries(ancestor, ours).items()}
    changes: dict[str, Entry | None] = {}
    conflicts = []
    for path, (old, other) in git.changed_entries(ancestor, theirs).items():
        mine = our_changes.get(path, old)
        if other == mine:
            continue
        if mine == old:
            changes[path] = other
        elif old and mine and other and (merged := _merge_file(git, old, mine, other)):
            changes[path] = merged
        else:
            conflicts.append(path)
    # A file that neither side changed is in both trees, so neither has put a folder in its place.
    conflicts += _files_that_are_folders_too({path for path, entry in {**our_changes, **changes}.items() if entry})
    if conflicts:
        raise Conflict(sorted(conflicts))
    return git.tree_with(ours, changes) if changes else git.tree_of(ours)


def _merge_file(git: Git, old: Entry, mine: Entry, other: Entry) -> Entry | None:
    if not {old.mode, mine.mode, other.mode} <= {FILE, EXECUTABLE}:
        return None
    with tempfile.TemporaryDirectory(prefix="autolab-") as folder:
        copies = {Path(folder, "mine"): mine, Path(folder, "old"): old, Path(folder, "other"): other}
        for copy, entry in copies.items():
            copy.write_bytes(git.read_blob(entry.blob))
        merged = git.attempt("merge-file", "--stdout", *map(str, copies))
    if merged.returncode:
        return None
    return Entry(other.mode if mine.mode == old.mode else mine.mode, git.write_blob(merged.stdout))


def _files_that_are_folders_too(paths: set[str]) -> set[str]:
    return paths & {path[:at] for path in paths for at, character in enumerate(path) if character == "/"}
