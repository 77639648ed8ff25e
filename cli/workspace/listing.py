"""The files in a folder that git would not ignore, with those of submodules as plain files."""

import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from autolab.common.git import Git

_UNTRACKED = ("ls-files", "-z", "--others", "--exclude-standard")


def unignored_files(root: Path, git: Git, prefix: str = "", skipped: Sequence[str] = ()) -> Iterator[str]:
    """Git does not look inside the `skipped` paths, so a large data set there costs no time."""
    folder = root / prefix
    inside = (path.removeprefix(prefix) for path in skipped if path.startswith(prefix))
    excludes = ["--exclude=/" + re.sub(r"[\\*?[ ]", r"\\\g<0>", path) for path in inside]
    for name in dict.fromkeys(_as_their_git_lists(folder, excludes) or _as_gitignore_allows(folder, git, excludes)):
        path = prefix + name.removesuffix("/")
        if (root / path).is_symlink() or (root / path).is_file():
            yield path
        elif (root / path).is_dir() and path.strip("./") != prefix.strip("./"):
            yield from unignored_files(root, git, f"{path}/", skipped)


def _as_their_git_lists(folder: Path, excludes: Sequence[str]) -> list[str]:
    """Their repository also knows of ignore files above this folder, and of ignored files that they added anyway."""
    env = {
        name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    }
    done = subprocess.run(["git", *_UNTRACKED, "--cached", *excludes], cwd=folder, capture_output=True, env=env)
    return [os.fsdecode(name) for name in done.stdout.split(b"\0") if name.strip(b"./")] if done.returncode == 0 else []


def _as_gitignore_allows(folder: Path, git: Git, excludes: Sequence[str]) -> list[str]:
    with Git(git.path, work_tree=folder).scratch_index() as blank:
        return blank.paths(*_UNTRACKED, *excludes)
