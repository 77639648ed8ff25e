"""The entry point. It turns errors into a short message and an exit status."""

import os
import sys
from typing import NoReturn

import click

from autolab import __version__
from autolab.cli import options
from autolab.cli.menu import Menu
from autolab.cli.settings_flags import with_flag_names
from autolab.common.errors import Refused
from autolab.common.text import plain


@click.group(cls=Menu, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="autolab")
@options.url
def autolab() -> None:
    """An agent runs experiments on your machines, and merges what really helps.

    To see it work, run `autolab demo`. For your own project: `autolab server`, then in its folder `autolab init`,
    `autolab serve`, `autolab check` and `autolab start`.
    """


def main() -> NoReturn:
    try:
        status = autolab.main(prog_name="autolab", standalone_mode=False)
        sys.stdout.flush()
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        status = 2
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "autolab"
        status = _print_error(f"{error.format_message()}\nSee `{command} --help`.", 2)
    except (click.Abort, KeyboardInterrupt):
        status = _print_error("Interrupted.", 1)
    except BrokenPipeError:
        # Python flushes stdout at exit, which would raise the same error again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 1
    except (Refused, OSError) as error:
        status = _print_error(with_flag_names(str(error), getattr(error, "field", "")), 1)
    sys.exit(status if isinstance(status, int) else 0)


def _print_error(message: str, status: int) -> int:
    click.echo(f"Error: {plain(message)}", err=True)
    return status
