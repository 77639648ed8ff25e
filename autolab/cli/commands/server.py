"""server, and the commands that act on its data folder. The work is done by another program, `autolab.site`."""

import importlib.util
import json
import os
import shutil
import subprocess

import click

from autolab.cli import options, output
from autolab.common.addresses import DEFAULT_PORT
from autolab.common.children import python_module
from autolab.common.errors import Refused


def site_command(*args: str) -> list[str]:
    if not all(map(importlib.util.find_spec, ("django", "celery", "gunicorn"))):
        raise Refused("This install has only the CLI and the node. In AutoLab's folder, run `pip install '.[server]'`.")
    if not shutil.which("git"):
        raise Refused("git is not installed. Install git 2.32 or later.")
    return python_module("autolab.site", *args)


@click.group(invoke_without_command=True)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=DEFAULT_PORT, show_default=True)
@click.option("--only", type=click.Choice(["web", "worker", "beat"]), help="Run one part of the server.")
@click.pass_context
def server(context: click.Context, host: str, port: int, only: str | None) -> None:
    """Run the server: web, workers and beat.

    Its data is kept under AUTOLAB_HOME. The first start makes an admin and logs this machine in. Set AUTOLAB_MODEL to
    give the agent a model.
    """
    if context.invoked_subcommand is None:
        command = site_command("launch", host, str(port), only or "")
        os.execv(command[0], command)


@server.group()
def user() -> None:
    """Let people in. Run this on the server's machine."""


@user.command("add")
@click.argument("name")
@click.option("--admin", is_flag=True, help="Make them a site admin.")
@options.json
def add_user(name: str, admin: bool) -> None:
    """Add a user, and print how they log in."""
    _print_credentials("add-admin" if admin else "add-user", name)


@user.command("token")
@click.argument("name")
@options.json
def user_token(name: str) -> None:
    """Print a new token and sign-in link for a user who has lost theirs."""
    _print_credentials("readmit", name)


def _print_credentials(verb: str, name: str) -> None:
    done = subprocess.run(site_command(verb, name), stdout=subprocess.PIPE)
    if done.returncode:
        raise click.exceptions.Exit(1)  # It has said why.
    made = json.loads(done.stdout)
    login = f"autolab login --url {made['url']} --token {made['token']}"
    output.result(made, output.facts([("User", made["username"]), ("Log in", login), ("Browser", made["sign_in_url"])]))


COMMANDS = [server]
