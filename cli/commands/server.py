"""server, and the commands that act on its data folder. Each runs `autolab.site` as a separate program."""

import importlib.util
import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

import click

from autolab.cli import options, output
from autolab.cli.groups import Standalone
from autolab.cli.values import Name
from autolab.common.addresses import DEFAULT_PORT
from autolab.common.children import python_module
from autolab.common.errors import Refused
from autolab.common.figures import count, size_in_words

_COUNTED = ("user", "climb", "job")


def site_command(*args: str) -> list[str]:
    if not all(map(importlib.util.find_spec, ("django", "celery", "gunicorn"))):
        raise Refused("This install has only the CLI and the node. In AutoLab's folder, run `pip install '.[server]'`.")
    if not shutil.which("git"):
        raise Refused("git is not installed. Install git 2.32 or later.")
    return python_module("autolab.site", *args)


@click.group(cls=Standalone)
@click.option(
    "--host",
    type=Name("the server listens on every address"),
    default="127.0.0.1",
    show_default=True,
    help="The address to listen on.",
)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=DEFAULT_PORT, show_default=True, help="The port to listen on."
)
@click.option("--only", type=click.Choice(["web", "worker", "beat"]), help="Run one part of the server.")
def server(host: str, port: int, only: str | None) -> None:
    """Run the server: web, workers and beat.

    Its data is kept under AUTOLAB_HOME. The first start makes an admin and logs this machine in. Set AUTOLAB_MODEL to
    give the agent a model.
    """
    command = site_command("launch", host, str(port), only or "")
    os.execv(command[0], command)


@server.group()
def user() -> None:
    """Add users and issue their tokens. Run this on the server's machine."""


@user.command("add")
@click.argument("name")
@click.option("--admin", is_flag=True, help="Make them a site admin.")
@options.json
def add_user(name: str, admin: bool) -> None:
    """Add a user, and print how they log in."""
    _print_credentials(_run_site_command("add_user", name, "admin" if admin else ""))


@user.command("token")
@click.argument("name")
@options.json
def user_token(name: str) -> None:
    """Print a new token and sign-in link for a user who has lost theirs."""
    _print_credentials(_run_site_command("readmit", name))


def _print_credentials(made: dict[str, str]) -> None:
    login = f"autolab login --url {made['url']} --token {made['token']}"
    output.result(
        made, output.labelled([("User", made["username"]), ("Log in", login), ("Browser", made["sign_in_url"])])
    )


@server.command()
@click.argument("file", type=click.Path(path_type=Path))
@options.json
def backup(file: Path) -> None:
    """Copy the database, repositories, logs, artifacts and secret key into one file.

    The server may be running. Run this with its AUTOLAB_HOME and AUTOLAB_DATABASE_URL.
    """
    made = _summary(file, _run_site_command("backup", str(file)))
    saved = f"Saved {_contents(made)} in {file} ({size_in_words(made['size_bytes'])})."
    output.result(made, [saved, "It holds the server's secret key, so keep it private."])


@server.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@options.json
def restore(file: Path) -> None:
    """Fill an empty AUTOLAB_HOME and an empty database from a backup.

    With AUTOLAB_DATABASE_URL set, this moves an installation from SQLite to PostgreSQL.
    """
    made = _summary(file, _run_site_command("restore", str(file)))
    restored = f"Restored {_contents(made)}, as of {made['created_at'][:16].replace('T', ' ')} UTC."
    output.result(made, [restored, "Start it with `autolab server`. Everyone's tokens still work."])


def _summary(file: Path, manifest: dict[str, Any]) -> dict[str, Any]:
    counts = {f"{noun}s": manifest["rows"].get(f"climbs_{noun}", 0) for noun in _COUNTED}
    return {
        "file": str(file.absolute()),
        "size_bytes": file.stat().st_size,
        "created_at": manifest["created_at"],
        **counts,
    }


def _contents(summary: dict[str, Any]) -> str:
    *most, last = (count(summary[f"{noun}s"], noun) for noun in _COUNTED)
    return f"{', '.join(most)} and {last}"


def _run_site_command(*args: str) -> Any:
    done = subprocess.run(site_command(*args), stdout=subprocess.PIPE)
    if done.returncode:
        raise click.exceptions.Exit(1)  # The child has already printed the error.
    return json.loads(done.stdout)
