"""The flags that `init` and `settings` share, and their conversion to API fields."""

import sys
from collections.abc import Callable
from typing import Any

import click

from autolab.cli.json_types import Json
from autolab.cli.options import Command
from autolab.cli.values import DOLLARS, DURATION, NUMBER, ON_OFF, UNSET, WHOLE, direction
from autolab.common.keys import REASONING_EFFORTS


def _repeatable(flag: str, metavar: str, text: str) -> Callable[[Any], Any]:
    return click.option(flag, multiple=True, metavar=metavar, help=f"{text} May repeat.")


_FLAGS: list[Callable[[Any], Any]] = [
    click.option("--name", help="The climb's name."),
    click.option("--objective", help='What to achieve, such as "minimize val_loss".'),
    click.option("--constraints", help="What every experiment must respect."),
    click.option("--metric", metavar="NAME", help="The name under which your script prints the score."),
    click.option("--minimize", is_flag=True, default=None, help="Lower is better."),
    click.option("--maximize", is_flag=True, default=None, help="Higher is better."),
    click.option("--run", metavar="CMD", help="The command that runs one experiment."),
    click.option("--prep", metavar="CMD", help="Installs or downloads what runs need. Not repeated for each run."),
    click.option("--gpus", type=WHOLE, help="GPUs for each run. By default one, where the node has any."),
    click.option(
        "--timeout",
        "timeout_s",
        type=DURATION,
        help="Time limit for a run. By default 3 times the baseline's duration, and at least 10m.",
    ),
    click.option("--prep-timeout", "prep_timeout_s", type=DURATION, help="Time limit for --prep. By default 2h."),
    _repeatable("--exclude", "GLOB", "Files not to upload."),
    _repeatable("--data", "PATH", "Data that is not uploaded. Runs get a link to one persistent copy on each node."),
    _repeatable("--cache", "PATH", "A cache folder. It is not uploaded, and only runs of the same commit share it."),
    click.option(
        "--folder",
        "folders",
        multiple=True,
        metavar="PATH",
        help="An empty folder that runs get. By default, those in the project. May repeat.",
    ),
    _repeatable("--keep", "GLOB", "Large outputs, such as a checkpoint, to keep for main."),
    _repeatable("--edit", "GLOB", "The agent may change or create only these files."),
    _repeatable("--protect", "GLOB", "The agent may not change these files."),
    _repeatable("--hide", "GLOB", "Files that are never shown to a model."),
    click.option("--eval", metavar="CMD", help="Runs after --run. Only what it prints or writes is scored."),
    click.option(
        "--score", type=click.Choice(["last", "best"]), help="Which printed value counts. By default the last."
    ),
    click.option(
        "--metric-regex",
        metavar="REGEX",
        help="A regex with one group that captures the score, for when --metric cannot find it.",
    ),
    _repeatable(
        "--require", "CONDITION", "A condition that results must meet, such as 'val_loss<=3.28' or 'verify==ok'."
    ),
    _repeatable("--also-minimize", "NAME", "Also merge a change that lowers this metric and does not harm the score."),
    _repeatable("--also-maximize", "NAME", "The same for a metric where higher is better."),
    click.option(
        "--final",
        metavar="CMD",
        help="A held-out test. It follows runs of the baseline and main at the end, and no model sees its output.",
    ),
    _repeatable("--hide-metric", "NAME", "A number that the script prints, and that no model may see."),
    click.option("--repeats", type=WHOLE, help="The most runs to spend on one experiment."),
    click.option("--min-gain", type=NUMBER, help="The smallest gain worth merging."),
    click.option(
        "--screen",
        metavar="CMD",
        help="A cheap version of the run, such as '{run} --steps 200'. Only ideas that gain in it run in full.",
    ),
    click.option(
        "--stop-early",
        type=click.Choice(["auto", "all", "off"]),
        help="Stop a first run whose curve is far behind main's. By default auto: the agent's and the tuner's.",
    ),
    click.option("--autogen", type=ON_OFF, help="Whether AutoLab proposes experiments itself. By default on."),
    _repeatable("--tune", "SPEC", "What to tune: FILE:NAME=LOW..HIGH[:log] or FILE:NAME=A,B. For a flag, arg:--flag."),
    click.option(
        "--model",
        metavar="PROVIDER:NAME",
        help="This climb's model, or agent:NAME for a coding agent that a node offers. By default the server's.",
    ),
    click.option(
        "--small-model",
        metavar="PROVIDER:NAME",
        help="A cheaper model for minor steps, such as analyzing experiments that scored worse.",
    ),
    click.option(
        "--analysis-model",
        metavar="PROVIDER:NAME",
        help="A cheaper model for the summary and every analysis, even those that can veto a gain or ask for a repair.",
    ),
    click.option(
        "--reasoning-effort",
        type=click.Choice([*REASONING_EFFORTS, "default"]),
        help="How much the climb's model thinks before it answers. By default its provider decides.",
    ),
    click.option(
        "--max-reply-tokens",
        type=WHOLE,
        help="The limit of one model reply, thinking included. By default it suits the model, and grows when needed.",
    ),
    click.option(
        "--internet", type=ON_OFF, help="Whether the agent may search, read pages and do deep research. By default on."
    ),
    click.option(
        "--confine",
        type=ON_OFF,
        help="Whether runs are kept from reading logins and from writing outside their own folders. By default off.",
    ),
    click.option("--shell", type=ON_OFF, help="Whether the agent may run short commands on nodes. By default on."),
    click.option(
        "--timed",
        type=click.Choice(["on", "off", "auto"]),
        help="Whether the score depends on the machine's speed, so that commands never run beside a run. "
        "By default it is guessed from the metric and the objective.",
    ),
    click.option(
        "--max-cost",
        "max_cost_usd",
        type=DOLLARS,
        metavar="USD",
        help="A hard limit on spending for models and machines.",
    ),
    click.option("--max-experiments", type=WHOLE, help="Complete the climb after this many experiments."),
    click.option("--max-hours", type=NUMBER, help="Complete the climb this many hours after its first start."),
    click.option("--target", type=NUMBER, help="Complete the climb when main reaches this score."),
    click.option("--stop-policy", metavar="TEXT", help="When to complete the climb, in your own words."),
    click.option(
        "--notify",
        metavar="URL",
        help="A Slack webhook or ntfy topic to notify, for example when the climb needs attention.",
    ),
]
_WHEN_UNSET = {"min_gain": 0, "prep_timeout_s": 2 * 3600}


def settings_flags(command: Command) -> Command:
    for flag in reversed(_FLAGS):
        command = flag(command)
    return command


def given_settings(flags: Json) -> Json:
    """The flags that the user passed, as API fields."""
    settings: Json = {key: _for_api(key, value) for key, value in flags.items() if value is not None and value != ()}
    way = direction(settings.pop("minimize", None), settings.pop("maximize", None))
    return settings | ({"direction": way} if way else {})


def _for_api(key: str, value: object) -> object:
    if isinstance(value, tuple):
        return [item for item in value if item]
    if key in ("autogen", "internet", "shell", "confine", "timed"):
        return None if value == "auto" else value == "on"
    if (key, value) == ("reasoning_effort", "default"):
        return ""
    return _WHEN_UNSET.get(key) if value is UNSET else value


def with_flag_names(message: str, field: str = "") -> str:
    """Name the flag behind the API field that a server error is about. A 0.1.0 server starts with the field's key."""
    if field and (flag := flag_of(field)) != field and any(word.partition("=")[0] == flag for word in sys.argv):
        return f"{message} Change {flag}."
    key, separator, rest = message.partition(": ")
    return f"{flag_of(key)}{separator}{rest}"


def flag_of(key: str) -> str:
    options = settings_flags(click.Command("settings")).params
    return next((option.opts[0] for option in options if option.name == key), key)
