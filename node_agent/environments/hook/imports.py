"""Making `import mypackage` load the commit's code, wherever the environment has installed the project from."""

from __future__ import annotations

import os
import sys
from importlib import machinery

from .context import Context, is_inside

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import ModuleType
    from typing import Any

_LOADERS = (
    (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
    (machinery.SourceFileLoader, machinery.SOURCE_SUFFIXES),
    (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
)
VERSION_FILES = ("_version.py", "version.py", "__version__.py")
"""Build tools generate these, and they have no bearing on a score."""


def redirect(context: Context) -> None:
    def path_hook(entry: str) -> Overlay:
        folder = context.in_tree(os.path.realpath(entry)) if os.path.isdir(entry) else None
        if folder is None:
            raise ImportError(entry)
        if os.path.basename(entry).startswith("__editable__"):  # A folder of links, from setuptools' strict mode.
            folders = [each for folders in context.installed.values() for each in folders]
            folder = _source_folder(folders, _names_in(entry)) or folder
        return Overlay(context, folder, entry)

    sys.path_hooks.insert(0, path_hook)
    for entry in {*sys.path, *sys.path_importer_cache}:
        if folder := context.in_tree(os.path.realpath(entry)):
            sys.path_importer_cache.pop(entry, None)
            if folder in sys.path and not is_inside(entry, context.slots):  # The node has put it on PYTHONPATH.
                sys.path_importer_cache[folder] = Overlay(context, folder, entry)
    finders: list[Any] = [
        EditableInstall(context, finder) if "editable" in getattr(finder, "__module__", "") else finder
        for finder in sys.meta_path
    ]
    if context.installed:
        finders.insert(finders.index(machinery.PathFinder), PlainInstalls(context))
    sys.meta_path[:] = finders


class Overlay(machinery.FileFinder):
    """Finds modules in a folder of the tree, in place of the same folder in another copy of the project.

    A module that only the other copy has, such as a compiled extension, is still loaded from there, and noted.
    """

    def __init__(self, context: Context, folder: str, other_folder: str) -> None:
        super().__init__(folder, *_LOADERS)
        self._context, self._other = context, machinery.FileFinder(other_folder, *_LOADERS)

    def find_spec(self, fullname: str, target: ModuleType | None = None) -> machinery.ModuleSpec | None:
        own, other = super().find_spec(fullname, target), self._other.find_spec(fullname, target)
        if own and other and own.submodule_search_locations and other.submodule_search_locations:
            _overlay_package(self._context, own, other)
        if other is None or (own and (own.loader or not other.loader)):
            return own
        return other if self._may_load(other) else own

    def _may_load(self, spec: machinery.ModuleSpec) -> bool:
        context, folder = self._context, self._other.path
        if context.in_tree(folder) and is_inside(folder, context.slots):
            return False  # That tree holds some other commit.
        if spec.origin is None:
            return True
        if self.path + spec.origin[len(folder) :] in context.deleted:
            return False
        is_generated = os.path.basename(spec.origin) in VERSION_FILES or "-packages/" in spec.origin
        if not (is_generated and spec.origin.endswith(".py")):
            context.note("imported", spec.origin)
        return True


def _overlay_package(context: Context, own: machinery.ModuleSpec, other: machinery.ModuleSpec) -> None:
    folder, other_folder = (next(iter(spec.submodule_search_locations or ())) for spec in (own, other))
    sys.path_importer_cache[folder] = Overlay(context, folder, other_folder)


class EditableInstall:
    """Wraps the finder that some editable installs add, which maps module names straight to the person's files."""

    def __init__(self, context: Context, finder: Any) -> None:
        self._context, self._finder = context, finder

    def __getattr__(self, name: str) -> Any:
        return getattr(self._finder, name)

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None) -> Any:
        spec = self._finder.find_spec(name, path, target)
        own_file = self._context.in_tree(os.path.realpath(spec.origin)) if spec and spec.has_location else None
        if own_file is None:
            return spec
        if not os.path.exists(own_file):
            if own_file in self._context.deleted:
                return None
            self._context.note("imported", spec.origin)
            return spec
        from importlib.util import spec_from_file_location

        own = spec_from_file_location(name, own_file)
        if own and own.submodule_search_locations and spec.submodule_search_locations:
            _overlay_package(self._context, own, spec)
        return own


class PlainInstalls:
    """Finds the project's modules in the tree, where `pip install .` has put a copy of them among the packages."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._places: dict[str, tuple[str | None, str]] = {}
        """For each top-level module, the folders that hold it in the tree and in the installed copy."""
        for site in reversed(sys.path):
            for entry in _names_in(site):
                folders = context.installed.get(entry.partition("-")[0].lower().replace(".", "_"))
                if folders and entry.endswith(".dist-info"):
                    self._add(site, os.path.join(site, entry, "RECORD"), folders)
        # A commit may add a module beside the installed ones.
        sys.path += sorted({folder for folder, _ in self._places.values() if folder} - set(sys.path))

    def _add(self, site: str, record: str, folders: list[str]) -> None:
        if not os.path.isfile(record):
            return
        modules: dict[str, list[str]] = {}
        with open(record, encoding="utf-8") as lines:
            for path in (line.rsplit(",", 2)[0] for line in lines):
                if path.endswith(".py") and not path.startswith("..") and "editable" not in path.partition("/")[0]:
                    modules.setdefault(path.partition("/")[0].partition(".")[0], []).append(path)
        for name, paths in modules.items():
            self._places[name] = _source_folder(folders, paths, self._context.deleted), site

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None) -> Any:
        if path is not None or name not in self._places:
            return None
        folder, site = self._places[name]
        usual = machinery.PathFinder.find_spec(name)
        if usual is None or (usual.origin and not is_inside(usual.origin, site)):
            return usual
        if folder is None:
            self._context.note("imported", os.path.join(site, name))
            return usual
        spec = Overlay(self._context, folder, site).find_spec(name)
        if spec is None:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        if spec.loader is None and spec.submodule_search_locations:  # Other distributions may share a namespace.
            others = [each for each in usual.submodule_search_locations or () if os.path.dirname(each) != site]
            spec.submodule_search_locations += others
        return spec


def _names_in(folder: str) -> list[str]:
    """Empty where it is no folder, or may not be listed, as in the sandbox of the agent's commands."""
    try:
        return os.listdir(folder)
    except OSError:
        return []


def _source_folder(folders: list[str], paths: list[str], deleted: Sequence[str] = ()) -> str | None:
    """The first of the folders that has, or once had, any of these paths."""
    candidates = ((folder, os.path.join(folder, path)) for folder in folders for path in paths)
    return next((folder for folder, path in candidates if os.path.exists(path) or path in deleted), None)
