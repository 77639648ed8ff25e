"""Listing the files in a folder that git would not ignore. Files in submodules are listed like any others."""

import os
import re
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from autolab.cli.workspace.own_repository import environment
from autolab.common.git import Git

_UNTRACKED = ("ls-files", "-z", "--others", "--exclude-standard")


def unignored_files(root: Path, git: Git, prefix: str = "", skipped: Sequence[str] = ()) -> Iterator[str]:
    """Git does not look inside the `skipped` paths, so a large data set there costs no time."""
    return files_among(root, git, unignored_names(root, git, prefix, skipped), skipped)


def unignored_names(root: Path, git: Git, prefix: str = "", skipped: Sequence[str] = ()) -> set[str]:
    """What git lists, which includes deleted files, and submodules and nested repositories by their folder alone."""
    folder = root / prefix
    inside = (path.removeprefix(prefix) for path in skipped if path.startswith(prefix))
    excludes = ["--exclude=/" + re.sub(r"[\\*?[ ]", r"\\\g<0>", path) for path in inside]
    names = _list_with_user_repository(folder, excludes) or _list_with_empty_index(folder, git, excludes)
    return {prefix + name.removesuffix("/") for name in names}


def files_among(root: Path, git: Git, names: Iterable[str], skipped: Sequence[str]) -> Iterator[str]:
    for path in names:
        if (root / path).is_symlink() or (root / path).is_file():
            yield path
        elif (root / path).is_dir():
            yield from unignored_files(root, git, f"{path}/", skipped)


def _list_with_user_repository(folder: Path, excludes: Sequence[str]) -> list[str]:
    """List files with the user's own repository. Empty if the folder is not in one.

    This is tried first because it also honours ignore files in parent folders, and files added with `git add -f`.
    """
    env = environment()
    done = subprocess.run(["git", *_UNTRACKED, "--cached", *excludes], cwd=folder, capture_output=True, env=env)
    return [name for name in os.fsdecode(done.stdout).split("\0") if name.strip("./")] if done.returncode == 0 else []


def _list_with_empty_index(folder: Path, git: Git, excludes: Sequence[str]) -> list[str]:
    with Git(git.path, work_tree=folder).scratch_index() as blank:
        return blank.paths(*_UNTRACKED, *excludes)
