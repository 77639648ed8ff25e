"""Groups that are commands too, as `nodes` is beside `nodes add`."""

import functools
from collections.abc import Callable
from typing import Any

import click


class Standalone(click.Group):
    """Its own function runs only when no subcommand is named."""

    def __init__(self, callback: Callable[..., None], **attributes: Any) -> None:
        @functools.wraps(callback)
        def when_alone(**options: Any) -> None:
            if click.get_current_context().invoked_subcommand is None:
                callback(**options)

        super().__init__(callback=when_alone, invoke_without_command=True, **attributes)
