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


class NotEmpty(click.ParamType[str]):
    """For a value whose absence means something else, such as another climb or no limit.

    The shell makes an empty string of an unset variable, and of "$5".
    """

    name = "text"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if not str(value).strip():
            self.fail("It is empty. Is a shell variable unset?", param, ctx)
        return str(value)


class Value(click.ParamType[object]):
    """A value that can also be given as `none`, to clear the setting."""

    def __init__(self, name: str, parse: Callable[[str], object], example: str) -> None:
        self.name, self._parse, self._example = name, parse, example

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> object:
        text = str(value).strip().lower()
        if not text:
            advice = f"Give {self._example}, or `{UNSET}`."
            self.fail(f'It is empty, which is what a shell makes of "$5" or an unset variable. {advice}', param, ctx)
        try:
            return UNSET if text == UNSET else self._parse(text)
        except ValueError:
            self.fail(f"{value!r} is not {self._example}.", param, ctx)


DURATION = Value("duration", parse_duration_s, "a duration such as 90s, 10m or 2h")
WAIT = Value("duration", _seconds, "a number of seconds, or a duration such as 10m")
WHOLE = Value("n", int, "a whole number")
NUMBER = Value("x", _finite, "a number")
DOLLARS = Value("x", parse_dollars, "an amount in dollars, such as 5 or 12.50")
NOT_EMPTY = NotEmpty()
ON_OFF = click.Choice(["on", "off"])


def direction(minimize: bool | None, maximize: bool | None) -> str:
    if minimize and maximize:
        raise click.UsageError("Give --minimize or --maximize, not both.")
    return "minimize" if minimize else "maximize" if maximize else ""


def name_of(file: BinaryIO) -> str:
    name = str(getattr(file, "name", "<stdin>"))
    return "standard input" if name == "<stdin>" else click.format_filename(Path(name).name)
