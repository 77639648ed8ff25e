"""Settings in JSON and TOML.

Neither parser gives a value's offset. So the text is parsed twice: as it is, and with each value replaced by a string
that holds its offsets. The two results have the same shape, and together give each name, value and position.
"""

import json
import re
import tomllib
from collections.abc import Callable, Iterator

from autolab.climbs.tuning.settings import Setting, Unreadable, dotted
from autolab.climbs.tuning.values import OPAQUE, WORD, as_value

_STRING = r'"(?>(?:[^"\\\n]|\\.)*)"?'  # An unclosed string ends with its line, to keep the search linear.
_NUMBER = r"[-+]?[0-9][0-9_]*(?:\.[0-9_]+)?(?:[eE][-+]?[0-9_]+)?"
_LITERAL = f"{_NUMBER}|true|false|null|\"{WORD.pattern}\"|'{WORD.pattern}'"
_VALUE = rf"(?<![^\s=:,\[])(?P<value>{_LITERAL})(?=[ \t]*(?:[,\]}}#\r\n]|$))"
_JSON_TOKEN = re.compile(rf"{_VALUE}(?!\s*:)|{_STRING}")
_JSON_EXTRA = re.compile(rf"{_STRING}|(?P<extra>//[^\r\n]*|/\*[\s\S]*?(?:\*/|\Z)|,(?=\s*[\]}}]))")
_TOML_SKIPPED = (
    r'"""(?:[^\\]|\\[\s\S])*?"{3,5}',
    r"'''[\s\S]*?'{3,5}",
    _STRING,
    r"'[^'\n]*'",
    r"#[^\n]*",
    r"[0-9]{2}:[0-9:.+-]+",  # A time of day.
    r"""(?m:^)[ \t]*\[\[?[ \t]*["'][^\n,\]]*\]\]?+(?![ \t]*[,\]])""",  # A table whose name is in quotes.
)
_TOML_TOKEN = re.compile("|".join((_VALUE, *_TOML_SKIPPED)))


def read_json(text: str) -> list[Setting]:
    """Comments and trailing commas are allowed, since many tools' loaders allow them."""
    without_comments = _JSON_EXTRA.sub(_blank_extra, text)
    return _read(_JSON_EXTRA.sub(_blank_extra, without_comments), json.loads, _JSON_TOKEN)


def read_toml(text: str) -> list[Setting]:
    return _read(text, tomllib.loads, _TOML_TOKEN)


def _blank_extra(token: re.Match[str]) -> str:
    return re.sub(r"[^\r\n]", " ", token[0]) if token["extra"] else token[0]


def _read(text: str, parse: Callable[[str], object], tokens: re.Pattern[str]) -> list[Setting]:
    try:
        return list(_walk("", parse(text), parse(tokens.sub(_place_of_value, text))))
    except ValueError as error:
        raise Unreadable(str(error)) from error


def _place_of_value(token: re.Match[str]) -> str:
    return f'"{token.start()} {token.end()}"' if token["value"] else token[0]


def _walk(name: str, value: object, place: object) -> Iterator[Setting]:
    if as_value(value) is not OPAQUE and isinstance(place, str) and place != value:
        start, end = map(int, place.split())
        yield Setting(name, as_value(value), start, end)
        return
    yield Setting(name, OPAQUE)
    for (key, child), (_, child_place) in zip(_children(value), _children(place), strict=True):
        yield from _walk(dotted(name, key), child, child_place)


def _children(value: object) -> list[tuple[object, object]]:
    if isinstance(value, dict):
        return list(value.items())
    return list(enumerate(value)) if isinstance(value, list) else []
