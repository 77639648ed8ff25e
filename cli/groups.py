"""A click group that also works as a command: `autolab nodes` lists nodes, and `autolab nodes add` adds one."""

import functools
from collections.abc import Callable
from typing import Any

import click


class Standalone(click.Group):
    """A group whose callback runs only when no subcommand is given."""

    def __init__(self, callback: Callable[..., None], **attributes: Any) -> None:
        @functools.wraps(callback)
        def run_unless_subcommand(**options: Any) -> None:
            if click.get_current_context().invoked_subcommand is None:
                callback(**options)

        super().__init__(callback=run_unless_subcommand, invoke_without_command=True, **attributes)
