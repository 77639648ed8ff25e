"""Hydra's defaults lists: which config files a launch loads, in which order, and under which keys.

Hydra itself cannot do this on the server. It would import the packages that a config names, read the server's
environment for `${oc.env:...}`, and fail on configs that the climb's code registers. The tests compare the two.
"""

import posixpath
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Self

import yaml

from autolab.climbs.tuning.hydra.launches import Launch, Unknowable
from autolab.climbs.tuning.settings import dotted

MOST_CONFIGS = 60
_PACKAGE_HEADER = re.compile(r"(?:\s*#\s*@.*\n)*?\s*#\s*@package +(\S+)")
_INTERPOLATION = re.compile(r"\$\{([^}]*)\}")


@dataclass(frozen=True)
class Config:
    path: str
    package: str  # The dotted key that its contents go under.


@dataclass(frozen=True)
class Selection:
    options: tuple[str, ...]
    place: str


@dataclass
class Composition:
    launch: Launch
    configs: list[Config] = field(default_factory=list)  # A later one overrides an earlier one.
    missing: set[str] = field(default_factory=set)  # Selected, but not among the climb's files.
    selections: dict[str, Selection] = field(default_factory=dict)  # By group, or by group@package.
    groups: dict[tuple[str, int], str] = field(default_factory=dict)  # The group of each entry, by file and index.


def compose(launch: Launch, paths: Sequence[str], read: Callable[[str], str]) -> Composition:
    """Raises Unknowable."""
    composer = _Composer(launch, paths, read)
    primary = composer.path_of("", launch.config_name)
    if primary not in paths or "searchpath" in read(primary):
        raise Unknowable
    entry, root = _Entry.parse(launch.config_name), _Parent("", "", "")
    composer.result.configs = composer.expand(entry, root, appended=composer.apply_overrides())
    return composer.result


@dataclass(frozen=True)
class _Parent:
    """The config whose defaults list holds an entry."""

    path: str
    group: str
    package: str


@dataclass(frozen=True)
class _Entry:
    """One item of a defaults list: `optim: adam`, `override /db@backup: [a, b]`, or a plain `base`."""

    group: str
    options: tuple[str, ...]
    package: str | None = None
    is_selection: bool = True
    is_override: bool = False

    @classmethod
    def parse(cls, item: object) -> Self:
        if isinstance(item, str):
            path, at, package = item.partition("@")
            group, name = posixpath.split(path)
            return cls(group, (name,), package if at else None, is_selection=False)
        if not isinstance(item, dict) or len(item) != 1:
            raise Unknowable
        ((key, chosen),) = item.items()
        *keywords, target = key.split(" ")
        group, at, package = target.partition("@")
        options = chosen if isinstance(chosen, list) else [] if chosen in ("", "~", "null") else [chosen]
        return cls(group, tuple(map(str, options)), package if at else None, is_override="override" in keywords)

    @property
    def is_interpolated(self) -> bool:
        return any("${" in option for option in self.options)

    def group_in(self, parent: _Parent) -> str:
        return posixpath.join(parent.group, self.group).strip("/")

    def package_in(self, parent: _Parent, header: str | None = None) -> str:
        """The entry's own `@package` comes first, then the file's `# @package` line, and then the group's name."""
        if self.package is not None:
            own = "" if self.package == "_here_" else self.package
        else:
            own = f"_global_.{header}" if header not in (None, "_group_") else self.group.strip("/").replace("/", ".")
        if "_group_" in own or "_name_" in own:  # Their meaning depends on Hydra's version.
            raise Unknowable
        return dotted(parent.package, own).rpartition("_global_")[2].lstrip(".")

    def key_in(self, parent: _Parent) -> str:
        """What an override calls it."""
        group, package = self.group_in(parent), self.package_in(parent)
        return group if package == group.replace("/", ".") else f"{group}@{package or '_global_'}"


_SELF = _Entry.parse("_self_")


class _Composer:
    def __init__(self, launch: Launch, paths: Sequence[str], read: Callable[[str], str]) -> None:
        self.result = Composition(launch)
        self._paths, self._read, self._loaded = paths, read, 0

    def path_of(self, group: str, option: str) -> str:
        if "$" in option or "???" in option:
            raise Unknowable
        name = option if option.endswith(".yaml") else f"{option}.yaml"
        return posixpath.normpath(posixpath.join(self.result.launch.folder, group, name))

    def apply_overrides(self) -> list[_Entry]:
        """Record the command's selections, and return the groups that it adds with `+`."""
        launch, appended = self.result.launch, []
        for override in launch.overrides:
            key, _, chosen = override.lstrip("+~").partition("=")
            folder = posixpath.normpath(posixpath.join(launch.folder, key.partition("@")[0]))
            if chosen.startswith("{") or not any(path.startswith(f"{folder}/") for path in self._paths):
                continue
            entry = _Entry.parse({key: re.findall(r"[^\[\], ]+", chosen)})
            if override.startswith("+"):
                appended.append(entry)
            else:
                self.result.selections[key] = Selection(() if override[0] == "~" else entry.options, launch.place)
        return appended

    def expand(self, entry: _Entry, parent: _Parent, appended: Sequence[_Entry] = ()) -> list[Config]:
        configs: list[Config] = []
        for option in reversed(entry.options):
            path = self.path_of(entry.group_in(parent), _INTERPOLATION.sub(self._interpolate, option))
            if path in self._paths:
                configs[:0] = self._load(path, entry, parent, appended)
            else:
                self.result.missing.add(path)
        return configs

    def _load(self, path: str, entry: _Entry, parent: _Parent, appended: Sequence[_Entry]) -> list[Config]:
        """Like Hydra, go through the list backwards, so that a later config can override an earlier group."""
        self._loaded += 1
        if self._loaded > MOST_CONFIGS:
            raise Unknowable
        header, listed = _parse(self._read(path))
        this = _Parent(path, entry.group_in(parent), entry.package_in(parent, header))
        entries = dict(enumerate([*listed, *([] if _SELF in listed else [_SELF]), *appended]))
        for index in [index for index, each in entries.items() if each.is_override]:
            self._select(entries.pop(index), this, index)
        parts: dict[int, list[Config]] = {}
        for index in sorted(entries, key=lambda index: (entries[index].is_interpolated, -index)):
            child = self._select(entries[index], this, index)
            parts[index] = [Config(path, this.package)] if child == _SELF else self.expand(child, this)
        return [config for index in sorted(parts) for config in parts[index]]

    def _select(self, entry: _Entry, parent: _Parent, index: int) -> _Entry:
        """The entry with the options that were selected first for its group."""
        if not entry.is_selection:
            return entry
        key = self.result.groups[parent.path, index] = entry.key_in(parent)
        selection = self.result.selections.setdefault(key, Selection(entry.options, parent.path))
        return replace(entry, options=selection.options)

    def _interpolate(self, reference: re.Match[str]) -> str:
        selection = self.result.selections.get(reference[1])
        if selection is None or len(selection.options) != 1:
            raise Unknowable
        return selection.options[0]


@lru_cache(MOST_CONFIGS)
def _parse(text: str) -> tuple[str | None, tuple[_Entry, ...]]:
    """A config's `# @package` line and its defaults list. BaseLoader builds only strings, lists and dicts."""
    try:
        content = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise Unknowable from error
    defaults = content.get("defaults", []) if isinstance(content, dict) else []
    header = _PACKAGE_HEADER.match(text)
    return header[1] if header else None, tuple(map(_Entry.parse, defaults))
