"""One file, or the run command, with its settings: finding one by name, and rewriting its characters."""

import difflib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Self

from autolab.climbs.tuning.formats.python import read_python
from autolab.climbs.tuning.formats.shell import absent_flag, is_one_command, read_shell
from autolab.climbs.tuning.formats.tables import read_json, read_toml
from autolab.climbs.tuning.formats.yaml import read_yaml
from autolab.climbs.tuning.settings import Kind, Setting, Unreadable
from autolab.climbs.tuning.spelling import spell
from autolab.climbs.tuning.text import Encoding, line_number
from autolab.climbs.tuning.values import OPAQUE, Value, is_same
from autolab.common.errors import Refused

READERS: dict[str, Callable[[str], list[Setting]]] = {
    ".py": read_python,
    ".yaml": read_yaml,
    ".yml": read_yaml,
    ".json": read_json,
    ".jsonc": read_json,
    ".toml": read_toml,
    ".sh": read_shell,
}
LARGEST_FILE_BYTES = 500_000
RUN_COMMAND = "the run command"


@dataclass(frozen=True)
class Source:
    title: str
    text: str
    settings: tuple[Setting, ...]
    encoding: Encoding

    @classmethod
    def of_command(cls, command: str) -> Self:
        return cls(RUN_COMMAND, command, tuple(read_shell(command)), Encoding("utf-8"))

    @classmethod
    def of_file(cls, path: str, content: bytes) -> Self:
        if suffix(path) not in READERS:
            raise Refused(f"{path} cannot be tuned. Name a Python, YAML, JSON, TOML or shell file, or use arg:--FLAG.")
        if len(content) > LARGEST_FILE_BYTES:
            raise Refused(f"{path} is over {LARGEST_FILE_BYTES // 1000} kB. Move the settings to a smaller file.")
        encoding = Encoding.of(content)
        return cls._of_text(path, encoding.decode(content), encoding)

    @classmethod
    def _of_text(cls, path: str, text: str, encoding: Encoding) -> Self:
        read = read_shell if path == RUN_COMMAND else READERS[suffix(path)]
        try:
            return cls(path, text, tuple(setting for setting in read(text) if setting.name), encoding)
        except Unreadable as error:
            raise Refused(f"{path} could not be parsed: {error}. Fix that to tune it.") from error
        except (RecursionError, MemoryError) as error:
            raise Refused(f"{path} is nested too deeply to read. Move the settings to a simpler file.") from error

    def with_text(self, text: str) -> Self:
        return self._of_text(self.title, text, self.encoding)

    def find(self, name: str, *, is_switch: bool = False) -> list[Setting]:
        """Where the value called `name` is written: one place, unless a flag is repeated with one value.

        Numbers come before other values of the same name. A switch that the run command lacks is a flag that is off.
        """
        matches = self._matches(name)
        if not matches and is_switch and self.title == RUN_COMMAND and (flag := absent_flag(name, self.text)):
            return [flag]
        plain = [setting for setting in matches if setting.value is not OPAQUE]
        found = [s for s in plain if s.number is not None] or [s for s in plain if s.name == name] or plain
        if not found:
            raise self.not_plain(name, matches[0], "value") if matches else self._missing(name)
        first = found[0]
        if first.kind is Kind.FLAG and all((first.name, first.value) == (s.name, s.value) for s in found):
            return found
        if all(_reassigns(first, later) for later in found[1:]):
            return [first]
        raise self._ambiguous(name, found)

    def with_values(self, values: Mapping[Setting, Value]) -> str:
        text = self.text
        for setting in sorted(values, key=lambda setting: setting.start, reverse=True):
            value, before, after = values[setting], text[: setting.start], text[setting.end :]
            if is_same(value, setting.value):
                continue
            if setting.is_bare:
                self._check_flag_can_come_and_go(setting)
                text = f"{before} {setting.name}{after}" if value else before.rstrip(" ") + after
            else:
                text = before + spell(value, setting, self.written(setting), suffix(self.title)) + after
        return text

    def written(self, setting: Setting) -> str:
        return self.text[setting.start : setting.end]

    def place(self, setting: Setting) -> str:
        if self.title == RUN_COMMAND or not setting.end:
            return self.title
        return f"{self.title} line {line_number(self.text, setting.start)}"

    def not_plain(self, name: str, setting: Setting, wanted: str) -> Refused:
        written = " ".join(self.written(setting).split())
        shown = f" but `{written[:60]}`" if written and written.isprintable() else ""
        problem = f"{name} in {self.place(setting)} is not a plain {wanted}{shown}."
        return Refused(f"{problem} Write one there, or tune another name. {self._suggest_names(name)}")

    def _check_flag_can_come_and_go(self, flag: Setting) -> None:
        if self.title != RUN_COMMAND or not is_one_command(self.text):
            problem = f"{flag.name} has no value, and can be switched only in a run command that is a single command."
            raise Refused(f"{problem} Give it one, as in `{flag.name} true`, or tune its default in the code.")

    def _matches(self, name: str) -> list[Setting]:
        """The settings that match `name`: by full name, else by alias, else as the end of a longer name."""
        exact = [setting for setting in self.settings if setting.name == name]
        if any(setting.number is not None for setting in exact):
            return exact
        aliased = [setting for setting in self.settings if name in setting.aliases]
        return exact + aliased or [s for s in self.settings if any(full.endswith(f".{name}") for full in s.names)]

    def _missing(self, name: str) -> Refused:
        if self.title == RUN_COMMAND:
            example = f"{name} 0.1" if name.startswith("-") else f"{name}=0.1"
            advice = f"Add it with its present value, as in `{example}`."
            return Refused(f"The run command has no {name}. {advice} {self._suggest_names(name)}")
        return Refused(f"{self.title} has no setting named {name}. {self._suggest_names(name)}")

    def _ambiguous(self, name: str, settings: list[Setting]) -> Refused:
        shown = ", ".join(
            f"{s.name} = {self.written(s)} (line {line_number(self.text, s.start)})" for s in settings[:5]
        )
        differ = len({setting.name for setting in settings}) > 1
        advice = "Use one of those full names." if differ else "Set it in one place."
        return Refused(f"{name} is in {self.title} more than once: {shown}. {advice}")

    def _suggest_names(self, name: str) -> str:
        names = nearest(name, (setting.name for setting in self.settings if setting.value is not OPAQUE))
        return f"The nearest settings it has: {', '.join(names)}." if names else "It has no named values."


def suffix(path: str) -> str:
    return PurePosixPath(path).suffix.lower()


def nearest(wanted: str, names: Iterable[str], count: int = 5) -> list[str]:
    def similarity(name: str) -> float:
        spellings = (name.lower(), name.lower().rpartition(".")[2])
        return max(difflib.SequenceMatcher(None, wanted.lower(), spelling).ratio() for spelling in spellings)

    return sorted(filter(str.isprintable, dict.fromkeys(names)), key=similarity, reverse=True)[:count]


def _reassigns(first: Setting, later: Setting) -> bool:
    """Whether `later` sets the same variable again, rather than being an alternative to `first`."""
    same_variable = first.name == later.name and first.kind is later.kind is Kind.VALUE
    return same_variable and later.branch[: len(first.branch)] == first.branch
