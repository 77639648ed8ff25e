"""The options that many commands share. They may be given at any level, so they are kept on the context."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


def _keep(context: click.Context, parameter: click.Parameter, value: object) -> None:
    if value:
        context.meta[f"autolab.{parameter.name}"] = value


def given(name: str) -> Any:
    return click.get_current_context().meta.get(f"autolab.{name}")


def _shared(flag: str, **attributes: Any) -> Callable[[Command], Command]:
    return click.option(flag, expose_value=False, callback=_keep, **attributes)


def url(command: Command) -> Command:
    return _shared("--url", metavar="URL", help="The server's address.")(command)


def json(command: Command) -> Command:
    return _shared("--json", is_flag=True, help="Print only JSON.")(command)


def on_server(command: Command) -> Command:
    return url(json(command))


def project(command: Command) -> Command:
    return _shared("--project", metavar="OWNER/SLUG", help="The climb. By default, this workspace's.")(command)


def on_climb(command: Command) -> Command:
    return project(on_server(command))
