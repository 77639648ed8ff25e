"""mcp and install: connecting a person's own coding agent."""

import importlib.util

import click

from autolab.cli import options, output, session
from autolab.cli.workspace.state import State
from autolab.common.errors import Refused

AGENTS = ("claude", "codex", "gemini", "opencode")


def _require_extra() -> None:
    if not all(map(importlib.util.find_spec, ("mcp", "tomlkit"))):
        raise Refused("This needs the mcp extra. In AutoLab's folder, run `pip install '.[mcp]'`.")


@click.command()
@options.project
@options.url
def mcp() -> None:
    """Serve the Model Context Protocol on standard input and output, so that your coding agent can drive the lab.

    The agent starts this itself, once `autolab install` has told it how. It acts with your login and your role, on
    the climb of the folder that it was started in.
    """
    _require_extra()
    from autolab.cli.mcp.server import serve

    serve()


@click.command()
@click.argument("name", metavar="|".join(AGENTS), type=click.Choice(AGENTS, case_sensitive=False))
@click.option("--user", is_flag=True, help="Use your own settings, for every project, and not this project's.")
@click.option("--remove", is_flag=True, help="Take the skill and the server out again.")
@click.option(
    "--command",
    metavar="PATH",
    help="The autolab program for the agent to start. By default, this install by its full path. "
    "For settings that a team shares, give `autolab`.",
)
@options.json
def install(name: str, user: bool, remove: bool, command: str | None) -> None:
    """Add AutoLab's skill and MCP server to your coding agent. The rest of its settings stay as they are."""
    _require_extra()
    from autolab.cli.install import agents, changes
    from autolab.common.children import python_module

    if command is not None and (remove or not command.strip()):
        raise click.UsageError("--command needs a program's path, and cannot go with --remove.")
    state, agent = State.find(session.folder()), agents.AGENTS[name]
    project = None if user else state.root if state else session.folder()
    starter = [command, "mcp"] if command else python_module("autolab.cli", "mcp")
    planned = changes.to_remove(agent, project) if remove else changes.to_install(agent, project, starter)
    changes.apply(planned)
    lines = [each.sentence for each in planned]
    if not remove:
        lines.append(f"Restart {agent.title} to load them. {'' if user else agent.trust}".strip())
    elif not lines:
        lines = [f"{agent.title} has nothing of AutoLab's in {'your own settings' if user else project}."]
    files = [{"path": str(each.path), "action": each.action} for each in planned]
    output.result({"agent": name, "files": files}, lines)
    output.warn(*changes.warnings_about(agent, planned))
