"""Reading and setting tuned values in one version of a climb's code and its run command."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from autolab.climbs.tuning import shadowing
from autolab.climbs.tuning.numbers import Number, as_number
from autolab.climbs.tuning.ranges import Range, split_key
from autolab.climbs.tuning.settings import Setting
from autolab.climbs.tuning.sources import RUN_COMMAND, Source, nearest, suffix
from autolab.common.errors import Refused

MOST_FILES_SEARCHED = 8


@dataclass(frozen=True)
class Program:
    paths: Sequence[str]
    read: Callable[[str], bytes | None]
    run_command: str


def read_values(program: Program, ranges: Sequence[Range]) -> dict[str, Number]:
    """Each range's present value, by key. It is a float wherever the code writes or declares one."""
    found = _Sources(program).find_all(range_.key for range_ in ranges)
    return {range_.key: _present_value(range_, found[range_.key][0]) for range_ in ranges}


def set_values(program: Program, values: Mapping[str, Number]) -> tuple[dict[str, bytes], str]:
    """The files that change, and the run command. Only the characters of values that differ are touched."""
    sources = _Sources(program)
    edits: dict[str | None, dict[Setting, Number]] = defaultdict(dict)
    for key, settings in sources.find_all(values).items():
        if as_number(values[key]) is None:
            raise Refused(f"{key} cannot be set to {values[key]!r}. Give a finite number.")
        edits[split_key(key)[0]].update(dict.fromkeys(settings, values[key]))
    texts = {file: sources[file].with_numbers(numbers) for file, numbers in edits.items()}
    changed = {file: text for file, text in texts.items() if file and text != sources[file].text}
    files = {file: sources[file].encoding.encode(text) for file, text in changed.items()}
    return files, texts.get(None, program.run_command)


def overrides(program: Program, ranges: Sequence[Range]) -> list[str]:
    """One-line warnings about other places that set a tuned name."""
    sources = _Sources(program)
    found = sources.find_all(range_.key for range_ in ranges)
    used = sources.used_by_run() if ranges else []
    warnings = (
        _warning(range_, source, override)
        for range_ in ranges
        for source, override in _overriding_settings(sources[range_.file], found[range_.key][0], used)
    )
    return list(dict.fromkeys(warnings))


class _Sources(dict[str | None, Source]):
    """Files by path, each read once and only when asked for. None is the run command."""

    def __init__(self, program: Program) -> None:
        super().__init__({None: Source.of_command(program.run_command)})
        self._program = program

    def __missing__(self, path: str) -> Source:
        content = self._program.read(path) if path in self._program.paths else None
        if content is None:
            alike = nearest(path, (other for other in self._program.paths if suffix(other) == suffix(path)), count=3)
            hint = f"The nearest it has: {', '.join(alike)}." if alike else "Give a path from its top folder."
            raise Refused(f"The climb has no file {path} to tune. {hint}")
        return self.setdefault(path, Source.of_file(path, content))

    def find_all(self, keys: Iterable[str]) -> dict[str, list[Setting]]:
        found: dict[str, list[Setting]] = {}
        owners: dict[tuple[str | None, int], str] = {}
        for key in keys:
            file, name = split_key(key)
            found[key] = self[file].find(name)
            if (place := (file, found[key][0].start)) in owners:
                raise Refused(f"{owners[place]} and {key} are the same setting. Tune it once.")
            owners[place] = key
        return found

    def used_by_run(self) -> list[Source]:
        """The command, the files it names, and the files which those or the tuned files name."""
        paths = self._program.paths
        waiting = [*shadowing.files_in_command(self._program.run_command, paths), *filter(None, self)]
        tried: dict[str, Source | None] = {}
        while waiting and len(tried) < MOST_FILES_SEARCHED:
            if (path := waiting.pop(0)) not in tried:
                tried[path] = None
                with suppress(Refused):  # A file that is not tuned need not be readable.
                    tried[path] = self[path]
                    waiting += shadowing.files_in_source(self[path], paths)
        return [self[None], *filter(None, tried.values())]


def _present_value(range_: Range, setting: Setting) -> Number:
    assert setting.number is not None
    if setting.declared == "int" and isinstance(setting.number, int) and not range_.is_whole(setting.number):
        raise Refused(f"{range_.key} is declared an int, but {range_} tries fractions. Give whole bounds, like 1..8.")
    return float(setting.number) if setting.declared == "float" else setting.number


def _overriding_settings(tuned_source: Source, tuned: Setting, used: list[Source]) -> Iterator[tuple[Source, Setting]]:
    yield from ((tuned_source, override) for override in shadowing.later_in_same_source(tuned_source, tuned))
    for source in used:
        if source is not tuned_source and not shadowing.is_loaded_first(source, tuned_source, used):
            yield from ((source, override) for override in shadowing.in_other_source(tuned_source, tuned, source))


def _warning(range_: Range, source: Source, override: Setting) -> str:
    problem = f"{range_.key} may have no effect: {source.place(override)} also sets {override.name}."
    if source.title == range_.file or override.number is None:
        return f"{problem} Remove one of the two."
    file = "arg" if source.title == RUN_COMMAND else source.title
    return f"{problem} Remove that, or tune {file}:{override.name} instead."
