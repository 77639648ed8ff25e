"""The flags that `init` and `settings` share, and their way into the API's keys."""

import math
from collections.abc import Callable
from typing import Any

import click

from autolab.cli.options import Command
from autolab.cli.session import Json
from autolab.common.durations import parse_duration_s

UNSET = "none"


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError
    return number


class Value(click.ParamType[object]):
    """A value that can also be given as `none`, to take the setting away."""

    def __init__(self, name: str, parse: Callable[[str], object], example: str) -> None:
        self.name, self._parse, self._example = name, parse, example

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> object:
        text = str(value).strip().lower()
        try:
            return UNSET if text in ("", UNSET) else self._parse(text)
        except ValueError:
            self.fail(f"{value!r} is not {self._example}.", param, ctx)


DURATION = Value("duration", parse_duration_s, "a duration such as 90s, 10m or 2h")
WHOLE = Value("n", int, "a whole number")
NUMBER = Value("x", _finite, "a number")
ON_OFF = click.Choice(["on", "off"])


def _many(flag: str, metavar: str, text: str) -> Callable[[Any], Any]:
    return click.option(flag, multiple=True, metavar=metavar, help=f"{text} May repeat.")


_FLAGS: list[Callable[[Any], Any]] = [
    click.option("--name", help="The climb's name."),
    click.option("--objective", help='What to achieve, such as "minimize val_loss".'),
    click.option("--constraints", help="What every experiment must respect."),
    click.option("--metric", metavar="NAME", help="The score, as your script prints its name."),
    click.option("--minimize", is_flag=True, default=None, help="Lower is better."),
    click.option("--maximize", is_flag=True, default=None, help="Higher is better."),
    click.option("--run", metavar="CMD", help="The command that runs one experiment."),
    click.option("--prep", metavar="CMD", help="Installs or downloads what runs need. Not repeated for each run."),
    click.option("--gpus", type=WHOLE, help="GPUs for each run. By default one, where the node has any."),
    click.option("--timeout", "timeout_s", type=DURATION, help="By default 3 times the baseline's, and at least 10m."),
    click.option("--prep-timeout", "prep_timeout_s", type=DURATION, help="By default 2h."),
    _many("--exclude", "GLOB", "Not uploaded."),
    _many("--data", "PATH", "Not uploaded, and linked to one lasting copy on each node."),
    _many("--edit", "GLOB", "The agent may change or create only these."),
    _many("--protect", "GLOB", "The agent may not change these."),
    _many("--hide", "GLOB", "Never shown to a model."),
    click.option("--eval", metavar="CMD", help="Runs after --run. Only what it prints or writes is scored."),
    click.option(
        "--score", type=click.Choice(["last", "best"]), help="Which printed value counts. By default the last."
    ),
    click.option("--metric-regex", metavar="REGEX", help="Finds the score, in its one group, where the name does not."),
    _many("--require", "CONDITION", "Such as 'val_loss<=3.28' or 'verify==ok'."),
    click.option("--repeats", type=WHOLE, help="The most runs to spend on one experiment."),
    click.option("--min-gain", type=NUMBER, help="The smallest gain worth merging."),
    click.option("--autogen", type=ON_OFF, help="Whether AutoLab proposes experiments itself. By default on."),
    _many("--tune", "SPEC", "FILE:NAME=LOW..HIGH[:log], or arg:--flag=LOW..HIGH."),
    click.option("--model", metavar="PROVIDER:NAME", help="This climb's model. By default the server's."),
    click.option("--small-model", metavar="PROVIDER:NAME", help="A cheaper one, for explaining losses and the like."),
    click.option("--internet", type=ON_OFF, help="Whether the agent may search, read pages and do deep research."),
    click.option("--max-cost", "max_cost_usd", type=NUMBER, metavar="USD", help="A hard limit on models and machines."),
    click.option("--max-experiments", type=WHOLE, help="Complete after this many."),
    click.option("--max-hours", type=NUMBER, help="Propose nothing more, this long after the first start."),
    click.option("--target", type=NUMBER, help="Complete when main reaches this score."),
    click.option("--stop-policy", metavar="TEXT", help="When to complete, in your own words."),
    click.option("--notify", metavar="URL", help="A Slack webhook or an ntfy topic, told when you would want to know."),
]
_WHEN_UNSET = {"min_gain": 0, "prep_timeout_s": 2 * 3600}


def settings_flags(command: Command) -> Command:
    for flag in reversed(_FLAGS):
        command = flag(command)
    return command


def given_settings(flags: Json) -> Json:
    """Only what was given, under the API's keys."""
    settings = {key: _for_api(key, value) for key, value in flags.items() if value is not None and value != ()}
    directions = [direction for direction in ("minimize", "maximize") if settings.pop(direction, None)]
    if len(directions) > 1:
        raise click.UsageError("Give --minimize or --maximize, not both.")
    return settings | ({"direction": directions[0]} if directions else {})


def _for_api(key: str, value: object) -> object:
    if isinstance(value, tuple):
        return [item for item in value if item]
    if key in ("autogen", "internet"):
        return value == "on"
    return _WHEN_UNSET.get(key) if value is UNSET else value


def in_flags(message: str) -> str:
    """The server names a bad setting by its key. People know it by its flag."""
    key, separator, rest = message.partition(": ")
    options = settings_flags(click.Command("settings")).params
    return next((f"{option.opts[0]}{separator}{rest}" for option in options if option.name == key), message)
