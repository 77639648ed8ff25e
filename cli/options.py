"""Options that many commands share. They can come before or after a subcommand, so they live on the click context."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from autolab.cli.values import Name

Command = TypeVar("Command", bound=Callable[..., Any])


def _store_in_context(context: click.Context, parameter: click.Parameter, value: object) -> None:
    if value:
        context.meta[f"autolab.{parameter.name}"] = value


def given(name: str) -> Any:
    """The value of --url, --json or --project, or None if it was not given."""
    return click.get_current_context().meta.get(f"autolab.{name}")


def give(name: str, value: object) -> None:
    click.get_current_context().meta[f"autolab.{name}"] = value


def _shared_option(flag: str, **attributes: Any) -> Callable[[Command], Command]:
    return click.option(flag, expose_value=False, callback=_store_in_context, **attributes)


def url(command: Command) -> Command:
    return _shared_option("--url", type=Name(), metavar="URL", help="The server's address.")(command)


def json(command: Command) -> Command:
    return _shared_option("--json", is_flag=True, help="Print only JSON.")(command)


def on_server(command: Command) -> Command:
    return url(json(command))


def project(command: Command) -> Command:
    about = "The climb. By default, this workspace's."
    return _shared_option("--project", type=Name(), metavar="OWNER/SLUG", help=about)(command)


def on_climb(command: Command) -> Command:
    return project(on_server(command))
