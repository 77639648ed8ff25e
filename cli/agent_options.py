"""The options that name a person's own coding agents, which `serve` and `doctor` share."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from autolab.node_agent.agents.programs import Program

Command = TypeVar("Command", bound=Callable[..., Any])

_OPTIONS = (
    click.option(
        "--agent",
        "agents",
        metavar="NAME",
        multiple=True,
        help="A coding agent on this machine, for `--model agent:NAME`: claude, codex, gemini, opencode, or "
        "NAME=COMMAND for any program that speaks the Agent Client Protocol. May repeat.",
    ),
    click.option(
        "--agent-settings",
        type=click.Path(exists=True, path_type=Path),
        multiple=True,
        help="Another file or folder of the coding agent's own, which it may read and write. May repeat.",
    ),
    click.option("--agent-env", metavar="NAME", multiple=True, help="Another variable that it gets. May repeat."),
    click.option(
        "--agent-host",
        metavar="HOST",
        multiple=True,
        help="Another host of its provider, which it may reach while a climb's internet is off. May repeat.",
    ),
)


def agents(command: Command) -> Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def programs_from(given: Mapping[str, Any]) -> dict[str, "Program"]:
    from autolab.node_agent.agents.programs import programs_for

    return programs_for(given["agents"], given["agent_settings"], given["agent_env"], given["agent_host"])
