"""Click parameter types for durations, numbers and on/off switches."""

import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import click

from autolab.common.dollars import parse_dollars
from autolab.common.durations import parse_duration_s

UNSET = "none"


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError
    return number


def _seconds(text: str) -> float:
    return float(text if re.fullmatch(r"\d*\.?\d+", text) else parse_duration_s(text))


def _warn_if_empty(value: object, param: click.Parameter | None, meaning: str) -> None:
    """It is not refused, since scripts written for 0.1.0 may count on it."""
    if param and not str(value).strip():
        name = param.opts[0] if isinstance(param, click.Option) else param.human_readable_name
        cause = 'A shell makes an empty value of "$5", or of an unset variable.'
        click.echo(f"Warning: {name} is empty, so {meaning}. {cause}", err=True)


class Name(click.ParamType[str]):
    """Text that means something else when it is empty, such as another climb."""

    name = "text"

    def __init__(self, if_empty: str = "it is ignored") -> None:
        self._if_empty = if_empty

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        _warn_if_empty(value, param, self._if_empty)
        return str(value)


class Value(click.ParamType[object]):
    """A value that can also be given as `none`, to clear the setting."""

    def __init__(self, name: str, parse: Callable[[str], object], example: str) -> None:
        self.name, self._parse, self._example = name, parse, example

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> object:
        text = str(value).strip().lower()
        _warn_if_empty(value, param, f"it is taken as `{UNSET}`")
        try:
            return UNSET if text in ("", UNSET) else self._parse(text)
        except ValueError:
            self.fail(f"{value!r} is not {self._example}.", param, ctx)


DURATION = Value("duration", parse_duration_s, "a duration such as 90s, 10m or 2h")
WAIT = Value("duration", _seconds, "a number of seconds, or a duration such as 10m")
WHOLE = Value("n", int, "a whole number")
NUMBER = Value("x", _finite, "a number")
DOLLARS = Value("x", parse_dollars, "an amount in dollars, such as 5 or 12.50")
ON_OFF = click.Choice(["on", "off"])


def direction(minimize: bool | None, maximize: bool | None) -> str:
    if minimize and maximize:
        raise click.UsageError("Give --minimize or --maximize, not both.")
    return "minimize" if minimize else "maximize" if maximize else ""


def name_of(file: BinaryIO) -> str:
    name = str(getattr(file, "name", "<stdin>"))
    return "standard input" if name == "<stdin>" else click.format_filename(Path(name).name)
