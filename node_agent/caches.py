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
    """This commit's."""
    paths: Sequence[str]

    @property
    def identity(self) -> str:
        """It is new when a cache that was cleared away is made again."""
        path = self.folder / "identity"
        if self.paths and not path.exists():
            write_private(path, secrets.token_hex(16))
        return path.read_text() if self.paths else ""

    @property
    def files(self) -> Path:
        return self.folder / "files"

    def with_data(self, data_links: Mapping[str, Path]) -> dict[str, Path]:
        """All of a tree's links.

        A cache inside a data folder cannot be linked there, since that folder is shared. So the tree gets a real
        folder, with a link for each entry of the data's.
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
        """What a command has added to such a real folder belongs with the data."""
        folders = {str(parent) for path in self.paths for parent in PurePosixPath(path).parents}
        for name, target in data_links.items():
            for folder in (each for each in folders if holds_any(name, [each])):
                if (tree / folder).is_dir() and (tree / folder).resolve() == tree.resolve() / folder:
                    self._move_entries(tree, folder, target / PurePosixPath(folder).relative_to(name))

    def _move_entries(self, tree: Path, folder: str, target: Path) -> None:
        for entry in (tree / folder).iterdir():
            lasting = target / entry.name
            if not entry.is_symlink() and not holds_any(f"{folder}/{entry.name}", self.paths):
                target.mkdir(parents=True, exist_ok=True)
                if entry.is_dir() and lasting.is_dir():  # Another slot has made it too.
                    shutil.copytree(entry, lasting, symlinks=True, dirs_exist_ok=True)
                    shutil.rmtree(entry)
                else:
                    shutil.move(entry, lasting)
                entry.symlink_to(lasting)


def place_for(target: Path) -> Path:
    """Make room for what a link will point at. A name with a suffix is taken for a file, which may yet be created."""
    if not target.exists():
        (target.parent if target.suffix else target).mkdir(parents=True, exist_ok=True)
    return target
