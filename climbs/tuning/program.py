"""Reading and setting tuned values in one version of a climb's code and its run command."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from autolab.climbs.tuning.numbers import as_number
from autolab.climbs.tuning.ranges import Range, split_key
from autolab.climbs.tuning.settings import Setting
from autolab.climbs.tuning.sources import Source, nearest, suffix
from autolab.climbs.tuning.values import OPAQUE, Value, as_value, format_value, is_same, type_of
from autolab.common.errors import Refused


@dataclass(frozen=True)
class Program:
    paths: Sequence[str]
    read: Callable[[str], bytes | None]
    run_command: str


def read_values(program: Program, ranges: Sequence[Range]) -> dict[str, Value]:
    """Each range's present value, by key. Raises Refused unless the range's values can all take its place."""
    sources = Sources(program)
    found = sources.find_tuned(ranges)
    for range_ in ranges:
        check = _check_choice if range_.options else _check_range
        check(range_, sources[range_.file], found[range_.key])
    return {key: _value_of(setting) for key, setting in found.items()}


def past_values(program: Program, ranges: Sequence[Range]) -> dict[str, Value]:
    """The values in an earlier revision, which need not suit today's ranges."""
    return {key: _value_of(setting) for key, setting in Sources(program).find_tuned(ranges).items()}


def set_values(program: Program, values: Mapping[str, Value]) -> tuple[dict[str, bytes], str]:
    """The files that change, and the run command. Only the characters of values that differ are touched."""
    sources = Sources(program)
    sources.find_all(values, switches=[key for key, value in values.items() if isinstance(value, bool)])
    edits: dict[str | None, dict[str, Value]] = defaultdict(dict)
    for key, value in values.items():
        if as_value(value) is OPAQUE:
            raise Refused(f"{key} cannot be set to {value!r}. Give a finite number or a plain word.")
        file, name = split_key(key)
        edits[file][name] = value
    texts = {file: rewrite(sources[file], by_name) for file, by_name in edits.items()}
    changed = {file: text for file, text in texts.items() if file and text != sources[file].text}
    files = {file: sources[file].encoding.encode(text) for file, text in changed.items()}
    return files, texts.get(None, program.run_command)


def rewrite(source: Source, values: Mapping[str, Value]) -> str:
    """The text with these names set. Unless numbers replace numbers, it is parsed again to check that they were."""
    found = {name: source.find(name, is_switch=isinstance(value, bool)) for name, value in values.items()}
    text = source.with_values({setting: values[name] for name in values for setting in found[name]})
    for name, value in values.items():
        old = found[name][0]
        if None in (as_number(value), old.number) and not _reads_back(source, text, name, old, value):
            problem = f"{name} in {source.place(old)} cannot be set to {format_value(value)}"
            raise Refused(f"{problem}: written there, it would mean something else. Leave out that option.")
    return text


class Sources(dict[str | None, Source]):
    """Files by path, each read once and only when asked for. None is the run command."""

    def __init__(self, program: Program) -> None:
        super().__init__({None: Source.of_command(program.run_command)})
        self.program = program

    def __missing__(self, path: str) -> Source:
        content = self.program.read(path) if path in self.program.paths else None
        if content is None:
            alike = nearest(path, (other for other in self.program.paths if suffix(other) == suffix(path)), count=3)
            hint = f"The nearest it has: {', '.join(alike)}." if alike else "Give a path from its top folder."
            raise Refused(f"The climb has no file {path} to tune. {hint}")
        return self.setdefault(path, Source.of_file(path, content))

    def readable(self, path: str) -> Source | None:
        """For a file that is not tuned, and so need not parse."""
        with suppress(Refused):
            return self[path]
        return None

    def find_tuned(self, ranges: Sequence[Range]) -> dict[str, Setting]:
        return self.find_all([range_.key for range_ in ranges], [range_.key for range_ in ranges if range_.is_switch])

    def find_all(self, keys: Iterable[str], switches: Sequence[str]) -> dict[str, Setting]:
        found: dict[str, Setting] = {}
        owners: dict[tuple[str | None, Setting], str] = {}
        for key in keys:
            file, name = split_key(key)
            found[key] = self[file].find(name, is_switch=key in switches)[0]
            if (place := (file, found[key])) in owners:
                raise Refused(f"{owners[place]} and {key} are the same setting. Tune it once.")
            owners[place] = key
        return found


def _value_of(setting: Setting) -> Value:
    """A number is a float wherever the code writes or declares one."""
    assert setting.value is not OPAQUE
    return float(setting.number) if setting.declared == "float" and setting.number is not None else setting.value


def _check_range(range_: Range, source: Source, setting: Setting) -> None:
    if setting.number is None:
        raise source.not_plain(range_.name, setting, "number")
    if setting.declared == "int" and isinstance(setting.number, int) and not range_.is_whole(setting.number):
        raise Refused(f"{range_.key} is declared an int, but {range_} tries fractions. Give whole bounds, like 1..8.")


def _check_choice(range_: Range, source: Source, setting: Setting) -> None:
    """An option in the wrong type would not fail, but mislead: in Python, the text "false" is true."""
    present, options = _value_of(setting), range_.options
    now = f"{range_.name} in {source.place(setting)} is `{source.written(setting) or 'off'}`"
    if present is not None and type_of(present) not in map(type_of, options):
        advice = "Put quotes around options to make them text." if isinstance(present, str) else "Write them that way."
        raise Refused(f"{now}, which is {type_of(present)}, and none of the options in {range_} is. {advice}")
    spellings = {text.lower() for option in options for text in (str(option), format_value(option))}
    if present not in options and str(present).lower() in spellings:
        raise Refused(f"{now}, which {range_} spells differently. Write that option the same way, in quotes if text.")
    if setting.declared == "int" and isinstance(present, int) and any(isinstance(each, float) for each in options):
        raise Refused(f"{range_.key} is declared an int, but {range_} tries fractions. Give whole numbers.")
    for option in options:
        rewrite(source, {range_.name: option})


def _reads_back(source: Source, text: str, name: str, old: Setting, value: Value) -> bool:
    with suppress(Refused):
        after = source.with_text(text)
        new = after.find(name, is_switch=isinstance(value, bool))[0]
        return is_same(new.value, value) and (new.name, after.place(new)) == (old.name, source.place(old))
    return False
