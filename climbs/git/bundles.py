"""Importing an uploaded git bundle. Its objects stay in a quarantine folder until its tree passes every check."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple

from autolab.climbs.git import differences, packs
from autolab.climbs.git.differences import Item
from autolab.common.errors import Refused
from autolab.common.files import MAX_FILES, MAX_TREE_BYTES, check_sizes, is_safe_path
from autolab.common.git import EMPTY_TREE, EXECUTABLE, FILE, SYMLINK, Entry, Git, GitFailed
from autolab.common.protocol import UPLOAD_REF

MAX_DEPTH = 64
MAX_PATH_BYTES, MAX_NAME_BYTES = 1024, 255
MAX_LISTING_BYTES = 16 * 1024**2
MAX_HEADER_LINES = 100
ABANDONED_AFTER_S = 3600
QUARANTINE = "incoming"
LAST_CHECKED = "last-checked.json"
MOST_DIFFERENCES = 2000
_RECORD_BYTES = 63
"""The most that `git ls-tree --long` prints for a file within the limits, besides its path."""
_FOLDER = "040000"
_BROKEN = "The upload is not a whole git bundle of this climb. Submit it again."


class Checked(NamedTuple):
    """A tree that has passed every check, with the totals that the limits are about."""

    tree: str
    files: int
    folders: int
    size_bytes: int
    listing_bytes: int


@dataclass(frozen=True, kw_only=True)
class Quarantine(Git):
    """A view of the repository that can read its objects, but writes new ones to a separate folder."""

    objects: Path

    def environment(self) -> dict[str, str]:
        return super().environment() | {"GIT_OBJECT_DIRECTORY": str(self.objects)}

    def take_pack(self, bundle: Path, start: int) -> None:
        with bundle.open("rb", buffering=0) as pack:
            pack.seek(start)
            command = ["git", "index-pack", "--stdin", "--fix-thin"]
            done = subprocess.run(command, stdin=pack, capture_output=True, env=self.environment(), cwd="/")
        if done.returncode:
            raise GitFailed(f"git index-pack failed: {done.stderr.decode(errors='replace').strip()}")

    def listing(self, tree: str) -> bytes:
        """The output of `git ls-tree`, limited in size: a tiny tree that repeats subtrees can list endless paths."""
        command = ["git", "ls-tree", "-r", "-t", "-z", "--long", tree]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=self.environment(), cwd="/"
        ) as git:
            assert git.stdout
            listing = git.stdout.read(MAX_LISTING_BYTES + 1)
            if len(listing) > MAX_LISTING_BYTES:
                git.kill()
                raise Refused(f"The upload has far too many files or folders. The limit is {MAX_FILES:,} of each.")
        if git.returncode:
            raise GitFailed("git ls-tree failed.")
        return listing


def receive(repository: Git, bundle: Path) -> str:
    """Import a bundle and return its tree. No ref moves, and a rejected bundle leaves nothing behind."""
    with _quarantine(repository) as quarantine:
        try:
            with bundle.open("rb") as file:
                commit, start = _read_header(file), file.tell()
                packs.check_unpacked_size(file)
            quarantine.take_pack(bundle, start)
            tree = quarantine.tree_of(commit)
            checked = _check_differences(quarantine, tree) or _check_tree(quarantine, tree)
        except (GitFailed, ValueError) as error:
            raise Refused(_BROKEN) from error
        # Move the .idx file last, because git starts using a pack as soon as its index exists.
        for file_path in sorted((quarantine.objects / "pack").iterdir(), key=lambda path: path.suffix == ".idx"):
            file_path.replace(repository.path / "objects" / "pack" / file_path.name)
        (note := quarantine.objects / LAST_CHECKED).write_text(json.dumps(checked))
        note.replace(repository.path / LAST_CHECKED)
    return tree


@contextlib.contextmanager
def _quarantine(repository: Git) -> Iterator[Quarantine]:
    parent = repository.path / QUARANTINE
    parent.mkdir(exist_ok=True)
    (repository.path / "objects" / "pack").mkdir(exist_ok=True)
    for other in parent.iterdir():
        with contextlib.suppress(OSError):
            if time.time() - other.stat().st_mtime > ABANDONED_AFTER_S:
                shutil.rmtree(other)
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        for name in ("pack", "info"):
            Path(folder, name).mkdir()
        Path(folder, "info", "alternates").write_text("../../objects\n")
        yield Quarantine(repository.path, objects=Path(folder))


def _read_header(bundle: IO[bytes]) -> str:
    """Return the uploaded commit's id, and leave the file positioned at the start of the pack."""
    if not re.fullmatch(rb"# v[23] git bundle\n", bundle.readline(100)):
        raise ValueError("it is not a bundle")
    commit = None
    for _ in range(MAX_HEADER_LINES):
        line = bundle.readline(1024**2)
        if line == b"\n" and commit:
            return commit
        if named := re.fullmatch(rb"([0-9a-f]{40}) %s\n" % UPLOAD_REF.encode(), line):
            commit = named[1].decode()
    raise ValueError(f"it has no {UPLOAD_REF}")


def _check_differences(quarantine: Quarantine, tree: str) -> Checked | None:
    """Accept a tree by how it differs from the last one accepted. In any doubt, leave it to `_check_tree`."""
    try:
        last = Checked(*json.loads((quarantine.path / LAST_CHECKED).read_text()))
        gone, come = set[Item](), set[Item]()
        with contextlib.closing(differences.between(quarantine, last.tree, tree)) as folders:
            for before, after in folders:
                gone |= before
                come |= after
                for item in after:
                    check_length(item.path)
                if len(gone) + len(come) > MOST_DIFFERENCES:
                    return None
        removed, added = _file_sizes(quarantine, gone), _file_sizes(quarantine, come)
        check_sizes(added)
    except (OSError, ValueError, TypeError, Refused, differences.Unusual):
        return None
    now = Checked(
        tree,
        files=last.files + len(added) - len(removed),
        folders=last.folders + (len(come) - len(added)) - (len(gone) - len(removed)),
        size_bytes=last.size_bytes + sum(added.values()) - sum(removed.values()),
        listing_bytes=last.listing_bytes + _listing_bytes(i.path for i in come) - _listing_bytes(i.path for i in gone),
    )
    is_small = max(now.files, now.folders) <= MAX_FILES and now.size_bytes <= MAX_TREE_BYTES
    is_listable = now.listing_bytes <= MAX_LISTING_BYTES
    return now if is_small and is_listable and _has_plain_names(quarantine, gone, come) else None


def _file_sizes(git: Git, items: set[Item]) -> dict[str, int]:
    files = [item for item in items if item.mode != differences.FOLDER]
    ids = "".join(f"{file.id}\n" for file in files).encode()
    lines = git.run("cat-file", "--batch-check=%(objecttype) %(objectsize)", stdin=ids).splitlines() if files else []
    return {file.path: int(line.removeprefix(b"blob ")) for file, line in zip(files, lines, strict=True)}


def _has_plain_names(git: Git, gone: set[Item], come: set[Item]) -> bool:
    """Git's index drops the names that it would never check out."""
    known = {(item.path, item.mode) for item in gone}
    new = {i.path: Entry(i.mode, i.id) for i in come if i.mode != differences.FOLDER and (i.path, i.mode) not in known}
    return not new or (all(map(is_safe_path, new)) and git.entries(git.tree_with(EMPTY_TREE, new)).keys() == new.keys())


def _listing_bytes(paths: Iterable[str]) -> int:
    return sum(len(os.fsencode(path)) + _RECORD_BYTES for path in paths)


def _check_tree(quarantine: Quarantine, tree: str) -> Checked:
    sizes: dict[str, int] = {}
    folders = {""}
    entries = {}
    for record in quarantine.listing(tree).split(b"\0")[:-1]:
        metadata, _, path = os.fsdecode(record).partition("\t")
        mode, _, name, size = metadata.split()
        check_length(path)
        # Reject duplicate paths. If one is both a symlink and a folder, a checkout could write outside the project.
        is_plain = mode in (_FOLDER, FILE, EXECUTABLE, SYMLINK) and path not in sizes and path not in folders
        if not (is_plain and is_safe_path(path) and path.rpartition("/")[0] in folders):
            raise Refused(f"The upload holds {path!r}, which is not a plain file inside the project.")
        if mode == _FOLDER:
            folders.add(path)
        else:
            sizes[path], entries[path] = int(size), Entry(mode, name)
    check_sizes(sizes)
    if len(folders) > MAX_FILES:
        raise Refused(f"The upload has {len(folders):,} folders, and the limit is {MAX_FILES:,}.")
    # Rebuild the tree and compare ids. Git drops names that it would never check out, and writes canonical trees.
    if quarantine.tree_with(EMPTY_TREE, entries) != tree:
        raise Refused("The upload holds a name or a folder that git could not check out as it is.")
    return Checked(tree, len(sizes), len(folders), sum(sizes.values()), _listing_bytes([*sizes, *folders]))


def check_length(path: str) -> None:
    shown = f"{path[:60]!r}..."
    if path.count("/") > MAX_DEPTH:
        raise Refused(f"{shown} is more than {MAX_DEPTH} folders deep. Leave it out with --exclude.")
    for noun, text, limit in (("name", path.rpartition("/")[2], MAX_NAME_BYTES), ("path", path, MAX_PATH_BYTES)):
        if len(os.fsencode(text)) > limit:
            raise Refused(
                f"{shown} is too long. The limit is {limit:,} bytes for a {noun}. Leave it out with --exclude."
            )
