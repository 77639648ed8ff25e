"""Recognizing the project outside its work tree: other copies of its folder, and installs of it among the packages."""

import contextlib
import json
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from autolab.common.files import holds_any
from autolab.node_agent.environments import packages
from autolab.node_agent.environments.hook.imports import VERSION_FILES
from autolab.node_agent.environments.packages import Package

FILES_COMPARED = 20
SHARE_IN_A_COPY = 0.6
_DECLARED_NAME = {
    "pyproject.toml": r"""^\[(?:project|tool\.poetry)\][^\n]*\n(?:(?!\[)[^\n]*\n)*?\s*name\s*=\s*["']([\w.-]+)""",
    "setup.cfg": r"^\[metadata\][^\n]*\n(?:(?!\[)[^\n]*\n)*?name\s*[=:]\s*([\w.-]+)",
    "setup.py": r"""\bsetup\((?:[^()]|\([^()]*\))*?\bname\s*=\s*["']([\w.-]+)["']\s*[,)]""",
}


@dataclass(frozen=True)
class Project:
    name: str
    """The climb's name, as owner/slug."""
    tree: Path
    files: Collection[str]
    """The paths of the commit's files."""

    @property
    def slots(self) -> Path:
        """The folder that holds every slot."""
        return next((each.parent for each in self.tree.parents if each.name.startswith("slot-")), self.tree.parents[1])

    def _is_a_slots_tree(self, folder: Path) -> bool:
        return len(folder.parts) == len(self.tree.parts) and folder.is_relative_to(self.slots)

    def copies_around(self, paths: Iterable[Path]) -> list[Path]:
        """The other copies of the project that these paths lie in."""
        modules = [path for path in self.files if path.endswith(".py") and path != "setup.py"]
        some_modules = tuple(modules[:: max(1, len(modules) // FILES_COMPARED)])
        return _copies_around(frozenset(paths), self.name, some_modules, self.slots)

    def package_folders(self, sites: Sequence[Path], copies: Sequence[Path]) -> dict[str, list[Path]]:
        """For each name that the project is installed under, the folders of the tree that its modules may be in."""
        tops = dict.fromkeys([*self._declared_names()] or self._likely_names(sites), self.tree)
        for package in local_sources(sites)[0]:
            if top := self.in_tree(package.source, copies):
                tops[package.name] = top
        return {name: self._source_folders(top) for name, top in tops.items()}

    def _declared_names(self) -> Iterable[str]:
        for file, pattern in _DECLARED_NAME.items():
            if file in self.files and (self.tree / file).is_file():
                found = re.search(pattern, (self.tree / file).read_text("utf-8-sig", "replace"), re.MULTILINE)
                yield from [packages.normalized(found[1])] if found else []

    def _likely_names(self, sites: Sequence[Path]) -> Iterable[str]:
        """Guess the name where setup.py computes it: an installed package with the same top folder and most files."""
        if "setup.py" in self.files:
            own = {path.removeprefix("src/") for path in self.files}
            for package in (each for each in packages.installed(sites) if f"{each.name}/__init__.py" in own):
                modules = [path for path in package.files if path.endswith(".py")]
                if len(own.intersection(modules)) >= SHARE_IN_A_COPY * len(modules):
                    yield package.name

    def in_tree(self, source: Path | None, copies: Sequence[Path]) -> Path | None:
        """The tree's counterpart of a folder in another slot, or in another copy of the project."""
        if source is None:
            return None
        trees = (each for each in (source, *source.parents) if self._is_a_slots_tree(each))
        copy = next((each for each in (*trees, *copies) if source.is_relative_to(each)), None)
        folder = self.tree / source.relative_to(copy) if copy else None
        return folder if folder and self.has(folder) else None

    def has(self, path: Path) -> bool:
        """Whether a path in the tree is one of the commit's files, or holds some."""
        return path == self.tree or holds_any(str(path.relative_to(self.tree)), self.files)

    def is_all_of(self, package: Package, folders: Sequence[Path]) -> bool:
        """Whether an install holds only copies of the commit's files, or pointers to them, and nothing built."""
        if package.is_editable or package.record.suffix != ".dist-info":
            return package.is_editable
        own = {self.tree / path for path in self.files}
        modules = (path for path in package.files if not path.startswith(("..", package.record.name)))
        needed = (path for path in modules if not path.endswith(".pyc") and Path(path).name not in VERSION_FILES)
        return all(any(folder / path in own for folder in folders) for path in needed)

    def only_file_named(self, name: str) -> Path | None:
        found = [path for path in self.files if path.rpartition("/")[2] == name]
        return self.tree / found[0] if len(found) == 1 else None

    def _source_folders(self, top: Path) -> list[Path]:
        """The folders that may hold top-level modules, such as `src`, `top` itself or `lib`. Packages are left out."""
        inner = [each for each in sorted(top.glob("*/")) if each.name != "src" and not (each / "__init__.py").exists()]
        return [top / "src", top, *(each for each in inner if each.is_dir() and self.has(each))]


@lru_cache(maxsize=64)
def _copies_around(paths: frozenset[Path], climb: str, modules: tuple[str, ...], slots: Path) -> list[Path]:
    outside = {real for path in paths if not (real := path.resolve()).is_relative_to(slots)}
    folders = {folder for path in outside for folder in (path, *path.parents)}
    return sorted((folder for folder in folders if _is_copy(folder, climb, modules)), reverse=True)


def _is_copy(folder: Path, climb: str, modules: Sequence[str]) -> bool:
    """Whether a folder is a copy of the project: a workspace of the climb, or a clone with most of its Python files."""
    with contextlib.suppress(OSError, ValueError, LookupError):
        if json.loads((folder / ".autolab" / "workspace.json").read_text())["project"] == climb:
            return True
    with contextlib.suppress(OSError):
        present = sum((folder / path).exists() for path in modules)
        return not folder.name.endswith("-packages") and present >= max(2, SHARE_IN_A_COPY * len(modules))
    return False


def local_sources(sites: Sequence[Path]) -> tuple[list[Package], list[Path]]:
    """The packages that were installed from a folder, and every folder that these sites take code from."""
    return _local_sources(tuple(sites), packages.stamp(sites))


@lru_cache(maxsize=64)
def _local_sources(sites: tuple[Path, ...], _stamp: str) -> tuple[list[Package], list[Path]]:
    sources = {package: source for package in packages.installed(sites) if (source := package.source)}
    return list(sources), [*sources.values(), *packages.added_paths(sites)]
