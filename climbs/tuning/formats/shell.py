"""Settings on a command line: `--lr 0.1`, `--lr=0.1`, `lr=0.1`, `LR=0.1 python ...` and a bare `--amp`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from autolab.climbs.tuning.numbers import parse_number
from autolab.climbs.tuning.settings import Kind, Setting
from autolab.climbs.tuning.values import BOOLEANS, as_value

_TOKEN = re.compile(
    r"""(?P<skipped>\#[^\n]*|\\\r?\n|[0-9]*[<>]+)
      | (?P<word>(?:[^\s;&|()<>'"\\]|\\[^\r\n]|'[^']*'|"(?:[^"\\]|\\[\s\S])*")+)
      | [;&|()\n]""",
    re.VERBOSE,
)
_FLAG = re.compile(r"--?[A-Za-z][\w.-]*")
_NAME = re.compile(r"(?:--?|\+{1,2})?[A-Za-z_][\w./@-]*")
_RUNS_A_SCRIPT = re.compile(r"-[a-z]*c|--wrap")  # As in bash -lc '...'.
_QUOTES = "'\""


@dataclass(frozen=True)
class Word:
    raw: str  # With its quotes. Empty for an operator such as `&&`.
    start: int

    @property
    def text(self) -> str:
        return re.sub(f"[{_QUOTES}]", "", self.raw)


def split_words(command: str, offset: int = 0) -> Iterator[Word]:
    """Split into words with their offsets, which shlex does not give. A quoted script after `-c` is split too."""
    previous = ""
    for token in _TOKEN.finditer(command):
        word = Word(token["word"] or "", offset + token.start())
        if _RUNS_A_SCRIPT.fullmatch(previous) and _is_quoted_script(word.raw):
            yield from split_words(word.raw[1:-1], word.start + 1)
        elif not token["skipped"]:
            yield word
        previous = previous if token["skipped"] else word.text


def read_shell(command: str) -> list[Setting]:
    words = list(split_words(command))
    following = [*words[1:], Word("", len(command))]
    return [setting for word, after in zip(words, following, strict=False) for setting in _settings(word, after)]


def absent_flag(name: str, command: str) -> Setting | None:
    """A bare flag that is off, placed where it would be added. None if `name` is not a flag."""
    end = len(command.rstrip())
    return Setting(name, False, end, end, Kind.FLAG, is_bare=True) if _FLAG.fullmatch(name) else None


def is_one_command(command: str) -> bool:
    """Whether every flag goes to one program, as would a flag that is added at the end."""
    words = list(split_words(command.strip()))
    return all(word.raw for word in words) and any(command.strip()[word.start :] == word.raw for word in words)


def _is_quoted_script(raw: str) -> bool:
    return " " in raw and raw[0] in _QUOTES and raw[-1] == raw[0]


def _settings(word: Word, after: Word) -> Iterator[Setting]:
    name, equals, _ = word.text.partition("=")
    if equals and _NAME.fullmatch(name):
        cut = word.raw.index("=") + 1
        yield _setting(name, Word(word.raw[cut:], word.start + cut))
    elif _FLAG.fullmatch(word.text):
        is_bare = not after.raw or _FLAG.fullmatch(after.text.partition("=")[0])
        yield _bare_flag(word) if is_bare else _setting(word.text, after)


def _bare_flag(word: Word) -> Setting:
    end = word.start + len(word.raw)
    return Setting(word.text, True, word.start, end, Kind.FLAG, aliases=(word.text.lstrip("-"),), is_bare=True)


def _setting(name: str, value: Word) -> Setting:
    bare = value.raw.strip(_QUOTES)
    start = value.start + value.raw.index(bare)
    number = parse_number(bare)
    held = BOOLEANS.get(bare.lower(), as_value(bare)) if number is None else number
    return Setting(name, held, start, start + len(bare), Kind.FLAG, aliases=(name.lstrip("-+"),))
