"""The files in a folder that git would not ignore, with those of submodules as plain files."""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from autolab.common.git import Git

_UNTRACKED = ("ls-files", "-z", "--others", "--exclude-standard")


def unignored_files(root: Path, git: Git, prefix: str = "") -> Iterator[str]:
    folder = root / prefix
    for name in dict.fromkeys(_as_their_git_lists(folder) or _as_gitignore_allows(folder, git)):
        path = prefix + name.removesuffix("/")
        if (root / path).is_symlink() or (root / path).is_file():
            yield path
        elif (root / path).is_dir() and path.strip("./") != prefix.strip("./"):
            yield from unignored_files(root, git, f"{path}/")


def _as_their_git_lists(folder: Path) -> list[str]:
    """Their repository also knows of ignore files above this folder, and of ignored files that they added anyway."""
    env = {
        name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    }
    done = subprocess.run(["git", *_UNTRACKED, "--cached"], cwd=folder, capture_output=True, env=env)
    return [os.fsdecode(name) for name in done.stdout.split(b"\0") if name.strip(b"./")] if done.returncode == 0 else []


def _as_gitignore_allows(folder: Path, git: Git) -> list[str]:
    with Git(git.path, work_tree=folder).scratch_index() as blank:
        return blank.paths(*_UNTRACKED)
