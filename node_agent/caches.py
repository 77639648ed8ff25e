"""`--cache` paths: folders that only runs of the same commit share."""

import itertools
import os
import secrets
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from autolab.common.errors import Refused
from autolab.common.files import holds_any
from autolab.common.home import write_private

MAX_ENTRIES_BESIDE = 10_000


@dataclass(frozen=True)
class Cache:
    folder: Path
    """The cache folder of this commit and its commands."""
    paths: Sequence[str]

    @property
    def identity(self) -> str:
        """A random id, which changes when the cache is deleted and created again."""
        path = self.folder / "identity"
        if self.paths and not path.exists():
            write_private(path, secrets.token_hex(16))
        return path.read_text() if self.paths else ""

    @property
    def files(self) -> Path:
        return self.folder / "files"

    def with_data(self, data_links: Mapping[str, Path]) -> dict[str, Path]:
        """Every symlink that a work tree needs, for cache and data paths, with its target.

        A cache inside a data folder, such as `data/tokenized`, cannot be linked there, because all commits share that
        folder. So the tree gets a real `data/`, with one link for the cache and one for each entry of the data.
        """
        links = {path: place_for(self.files / path) for path in self.paths}
        if links:
            os.utime(self.folder)
        for name, target in data_links.items():
            links = dict(self._split(name, target)) | links
        return dict(sorted(links.items()))

    def _split(self, name: str, target: Path) -> Iterator[tuple[str, Path]]:
        if not holds_any(name, self.paths):
            yield name, target
        elif name not in self.paths and target.is_dir():
            with os.scandir(target) as entries:
                names = [entry.name for entry in itertools.islice(entries, MAX_ENTRIES_BESIDE + 1)]
            if len(names) > MAX_ENTRIES_BESIDE:
                raise Refused(f"{name} has over {MAX_ENTRIES_BESIDE:,} entries, too many to hold a --cache path")
            for entry in names:
                yield from self._split(f"{name}/{entry}", target / entry)

    def move_new_data(self, tree: Path, data_links: Mapping[str, Path]) -> None:
        """Move what a command added to those real folders (see `with_data`) into the shared data, and link it."""
        folders = {str(parent) for path in self.paths for parent in PurePosixPath(path).parents}
        for name, target in data_links.items():
            for folder in (each for each in folders if holds_any(name, [each])):
                if (tree / folder).is_dir() and (tree / folder).resolve() == tree.resolve() / folder:
                    self._move_entries(tree, folder, target / PurePosixPath(folder).relative_to(name))

    def _move_entries(self, tree: Path, folder: str, target: Path) -> None:
        for entry in (tree / folder).iterdir():
            destination = target / entry.name
            if not entry.is_symlink() and not holds_any(f"{folder}/{entry.name}", self.paths):
                target.mkdir(parents=True, exist_ok=True)
                if entry.is_dir() and destination.is_dir():  # Another slot has made it too.
                    shutil.copytree(entry, destination, symlinks=True, dirs_exist_ok=True)
                    shutil.rmtree(entry)
                else:
                    shutil.move(entry, destination)
                entry.symlink_to(destination)


def place_for(target: Path) -> Path:
    """Create the folder that a link will point at.

    A name with a suffix is taken for a file: only its parent is made.
    """
    if not target.exists():
        (target.parent if target.suffix else target).mkdir(parents=True, exist_ok=True)
    return target
