"""Whether a tuned value reaches the config that Hydra gives the program."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from autolab.climbs.tuning.hydra.composition import Composition, Config, compose
from autolab.climbs.tuning.hydra.launches import Unknowable, launches_in
from autolab.climbs.tuning.program import Sources, rewrite
from autolab.climbs.tuning.ranges import Range
from autolab.climbs.tuning.settings import Kind, Setting, dotted
from autolab.climbs.tuning.shadowing import warning
from autolab.climbs.tuning.sources import RUN_COMMAND, Source, suffix
from autolab.common.errors import Refused

_DEFAULTS_ENTRY = re.compile(r"defaults\.([0-9]+)\b")


@dataclass(frozen=True)
class HydraRun:
    sources: Sources
    used: Sequence[Source]
    present: list[Composition]  # One for each Hydra application that the run starts.
    varied: dict[str, list[Composition]]  # For each tuned choice, the same with each of its options.

    @classmethod
    def find(cls, sources: Sources, used: Sequence[Source], ranges: Sequence[Range]) -> Self | None:
        """None if the run does not use Hydra, or if the files do not tell what it loads."""
        try:
            if not (present := _compositions(sources, used, {})):
                return None
            varied = {range_.key: list(_with_each_option(sources, used, range_)) for range_ in ranges}
        except (Unknowable, Refused):
            return None
        return cls(sources, used, present, varied)

    def configs(self) -> list[Source]:
        return [self.sources[config.path] for composition in self.present for config in composition.configs]

    def owns(self, path: str | None) -> bool:
        """Whether a file is one of the application's configs, which only Hydra would load."""
        if path is None or suffix(path) != ".yaml":
            return False
        if any(self._loads(path)):
            return True
        inside = (posixpath.relpath(f"/{path}", f"/{each.launch.folder}") for each in self.present)
        code = (source.text for source in self.used if suffix(source.title) != ".yaml")
        is_named = any(posixpath.basename(path) in text for text in code)
        return not is_named and any(not name.startswith(("../", "hydra/")) for name in inside)

    def warnings(self, range_: Range, tuned: Setting) -> Iterator[str]:
        assert range_.file
        if not (loads := list(self._loads(range_.file))):
            yield self._never_loaded(range_.key, range_.file)
        elif entry := _DEFAULTS_ENTRY.match(tuned.name):
            yield from self._selected_elsewhere(range_.key, range_.file, int(entry[1]))
            yield from self.missing_options(range_)
        else:
            overrides = [list(self._overrides(composition, config, tuned)) for composition, config in loads]
            if all(overrides):
                yield warning(range_, *overrides[0][-1])

    def missing_options(self, range_: Range) -> Iterator[str]:
        missing = {path for composition in self.varied[range_.key] for path in composition.missing}
        for path in sorted(missing.difference(*(composition.missing for composition in self.present))):
            yield f"{range_.key} would select {path}, which is not there. Add it, unless the code registers it."

    def _loads(self, path: str) -> Iterator[tuple[Composition, Config]]:
        for compositions in (self.present, *self.varied.values()):
            yield from ((each, config) for each in compositions for config in each.configs if config.path == path)

    def _never_loaded(self, key: str, path: str) -> str:
        configs = (config.path for composition in self.present for config in composition.configs)
        instead = [other for other in configs if posixpath.dirname(other) == posixpath.dirname(path)]
        advice = f"Select it, or tune {instead[-1]} instead." if instead else "Select it in a defaults list."
        return f"{key} may have no effect: with this run command, Hydra never loads {path}. {advice}"

    def _selected_elsewhere(self, key: str, path: str, index: int) -> Iterator[str]:
        for composition in self.present:
            group = composition.groups.get((path, index))
            if group and (place := composition.selections[group].place) != path:
                other = f"{'arg' if place == RUN_COMMAND else place}:{group}"
                yield f"{key} may have no effect: {place} also selects {group}. Remove that, or tune {other} instead."

    def _overrides(self, composition: Composition, config: Config, tuned: Setting) -> Iterator[tuple[Source, Setting]]:
        """What later configs, and then the command, put under the tuned value's full key."""
        key = dotted(config.package, tuned.name)
        for later in composition.configs[composition.configs.index(config) + 1 :]:
            source = self.sources[later.path]
            same = (setting for setting in source.settings if dotted(later.package, setting.name) == key)
            yield from ((source, setting) for setting in same if source.written(setting) != "???")
        launch = composition.launch
        names = {override.partition("=")[0] for override in launch.overrides}
        source = self.sources[None if launch.place == RUN_COMMAND else launch.place]
        flags = (setting for setting in source.settings if setting.kind is Kind.FLAG and setting.name in names)
        yield from ((source, flag) for flag in flags if _sets(flag.name.lstrip("+"), source.written(flag), key))


def _sets(name: str, value: str, key: str) -> bool:
    """Whether the override `name=value` sets `key`, either itself or by replacing the list that holds it."""
    return key == name or (value.startswith("[") and re.match(rf"{re.escape(name)}\.[0-9]+\b", key) is not None)


def _with_each_option(sources: Sources, used: Sequence[Source], range_: Range) -> Iterator[Composition]:
    source = sources[range_.file]
    if source.title == RUN_COMMAND or suffix(source.title) in (".yaml", ".sh"):
        for option in range_.options:
            yield from _compositions(sources, used, {source.title: rewrite(source, {range_.name: option})})


def _compositions(sources: Sources, used: Sequence[Source], edited: Mapping[str, str]) -> list[Composition]:
    """`edited` has the texts to use in place of some of the sources', by title."""
    paths = sources.program.paths
    texts = {source.title: source.text for source in used} | dict(edited)
    scripts = {title: text for title, text in texts.items() if suffix(title) == ".py"}
    shells = {title: text for title, text in texts.items() if title == RUN_COMMAND or suffix(title) == ".sh"}
    launches = (launch for place, text in shells.items() for launch in launches_in(place, text, scripts, paths))
    return [compose(launch, paths, lambda path: edited.get(path) or sources[path].text) for launch in launches]
