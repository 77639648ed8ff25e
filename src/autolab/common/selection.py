"""Which of a folder's files are uploaded."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path, PurePosixPath
from stat import S_ISREG

from autolab.common.errors import Refused
from autolab.common.files import MAX_FILES, check_sizes, is_safe_path, is_within, matches
from autolab.common.home import autolab_home
from autolab.common.logins import logins_path

_CACHES = (
    *("__pycache__", "*.pyc", "*.egg-info", "node_modules", ".ipynb_checkpoints", ".DS_Store", ".cache"),
    *(".tox", ".nox", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".hypothesis"),
)
_SECRETS = (
    *(".env", ".env.*", ".envrc", ".netrc", ".pypirc", ".git-credentials"),
    *(".ssh", ".aws", "*.p12", "*.pfx"),
)
_TEMPLATES = ("*.example", "*.sample", "*.template")
_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?:\r?\n|\\n)")
_PUTTY_KEY = b"PuTTY-User-Key-File"
_NAMED_SECRET = re.compile(rb"(?i)(key|token|secret|passw(or)?d|credentials?)\s*=|://[^/\s]*:[^/\s]*@")
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_COMPILED_SUFFIXES = ("", ".so", ".o", ".a", ".out", ".bin", ".dylib")
_COMPILED_STARTS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"!<arch>\n")
_KEY_REASON, _LFS_REASON = "a private key", "a Git LFS pointer"
_SMALL_BYTES = 20_000


@dataclass
class Selection:
    sizes: dict[str, int] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    """The paths that were left out automatically, each with the reason. The usual caches are not listed."""
    warnings: list[str] = field(default_factory=list)


def select(
    root: Path, paths: Iterable[str], exclude: Sequence[str], data: Sequence[str], known: Sequence[str]
) -> Selection:
    """Choose the files to upload. Refuses a tree that is too large, or a Git LFS pointer, before reading large files.

    `known` files are already in the climb. They stay in whatever the rules say, unless they now hold a private key.
    """
    selection, reason_for = Selection(), cache(lambda folder: _why_left_out(root / folder))
    for path in sorted(paths):
        if not is_safe_path(path) or matches(path, [*exclude, *_CACHES]) or is_within(path, data):
            continue
        folders = map(str, reversed(PurePosixPath(path).parents[:-1]))
        if folder := next(filter(reason_for, folders), None):
            selection.left_out[f"{folder}/"] = reason_for(folder)
        elif matches(path, _SECRETS) and not matches(path, _TEMPLATES):
            selection.left_out[path] = "may hold secrets"
        else:
            selection.sizes[path] = (root / path).lstat().st_size
    if len(selection.sizes) > MAX_FILES:
        check_sizes(selection.sizes)  # Refuse now, without opening every file first.
    for path in list(selection.sizes):
        _check_contents(root, path, selection)
    for path in known:
        if selection.left_out.get(path) != _KEY_REASON:
            selection.sizes[path] = (root / path).lstat().st_size
            selection.left_out.pop(path, None)
    check_sizes(selection.sizes)
    return selection


def may_be_data(path: Path) -> bool:
    if path.name.startswith(".") or matches(path.name, [*_CACHES, *_SECRETS]):
        return False
    return not path.is_dir() or path.is_symlink() or not _why_left_out(path)


def _why_left_out(folder: Path) -> str:
    if folder.is_symlink():
        return "now a link"
    if (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists():
        return "an environment"
    if (folder / ".autolab" / "workspace.json").exists():
        return "another workspace"
    if (folder / "CACHEDIR.TAG").exists():
        return "a cache"
    return "AutoLab's own state" if folder in (autolab_home(), logins_path().parent) else ""


def _is_compiled(file: Path) -> bool:
    if file.suffix not in _COMPILED_SUFFIXES:
        return False
    with file.open("rb") as opened:
        return opened.read(8).startswith(_COMPILED_STARTS)


def _check_contents(root: Path, path: str, selection: Selection) -> None:
    file = root / path
    if file.is_symlink():
        target = file.readlink()
        if target.is_absolute() or os.path.normpath(Path(path).parent / target).split("/")[0] == "..":
            selection.warnings.append(f"{path} links out of the project, to {target}. For data, use --data {path}.")
    elif _is_compiled(file):
        selection.warnings.append(
            f"{path} is compiled, and runs would use it as it is, whatever is changed in its source. "
            f"If it is built from this project, leave it out with --exclude, and build it with --prep."
        )
    elif (reason := objection_to(file)) == _LFS_REASON:
        raise Refused(
            f"{path} is a Git LFS pointer, not the file itself.\n"
            "Fetch it with `git lfs pull`, or leave it out with --exclude or --data."
        )
    elif reason:
        del selection.sizes[path]
        selection.left_out[path] = reason


def objection_to(file: Path) -> str:
    """Why a file's contents should not be uploaded. Empty if nothing is wrong with them."""
    facts = file.lstat()
    content = file.read_bytes() if S_ISREG(facts.st_mode) and facts.st_size <= _SMALL_BYTES else b""
    if content.startswith(_LFS_POINTER):
        return _LFS_REASON
    if file.name.endswith(".env") and _NAMED_SECRET.search(content):
        return "may hold secrets"
    return _KEY_REASON if content.startswith(_PUTTY_KEY) or _PRIVATE_KEY.search(content) else ""
