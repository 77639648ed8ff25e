"""nodes, and its subcommands."""

import click

from autolab.cli import options, output, session
from autolab.cli.groups import Standalone
from autolab.cli.json_types import Json
from autolab.cli.session import Climb
from autolab.common.errors import Refused
from autolab.common.figures import kinds_of
from autolab.common.joining import join_commands


@click.group(cls=Standalone)
@options.on_climb
def nodes() -> None:
    """List the climb's nodes, or change them."""
    found = session.current_climb().get("nodes/")
    table = output.table([_row(node) for node in found], "There are none. Run `autolab serve` or `autolab nodes add`.")
    output.result(found, [*table, *(f"\n{node['name']}: {node['problem']}" for node in found if node["problem"])])


def _row(node: Json) -> list[str]:
    hardware = kinds_of(list(node["gpus"].values())) or node["cpu"]
    load = f"{node['busy']} of {node['slots']} busy"
    runs = f"runs: {node.get('runs', 'unconfined')}"
    shell = f"shell: {node.get('shell') or 'off'}" + "".join(f", agent:{name}" for name in node.get("agents", []))
    return [node["name"], node["state"].replace("_", " "), load, ",".join(node["labels"]), hardware, runs, shell]


@nodes.command()
@options.on_climb
def add() -> None:
    """Print the command that makes another machine a node. That machine never gets your own token."""
    climb = session.current_climb()
    made = climb.post("join-tokens/")
    made |= join_commands(made["url"], made["join_token"])
    tunnel, command = made["tunnel"], made["command"]
    lines = (
        ["This server listens on loopback, so log in to the other machine with:", f"\n    {tunnel}\n"] if tunnel else []
    )
    lines += ["With AutoLab installed there, run this in the environment that your script needs:", f"\n    {command}\n"]
    lines += ["One machine can join with it, within 24 hours. On that machine the same command keeps working."]
    output.result(made, lines)


@nodes.command()
@click.argument("name")
@options.on_climb
def attach(name: str) -> None:
    """Have one of your nodes serve this climb too, until `nodes rm`."""
    climb = session.current_climb()
    made = climb.post("nodes/", name=name)
    coders = f"Code from the agent and from {', '.join(made['coders'])} runs there."
    output.result(made, [f"{name} now serves {climb.project}.", coders])


@nodes.command()
@click.argument("name")
@options.on_climb
def drain(name: str) -> None:
    """Let a node finish its runs, and give it no more until `nodes resume`.

    If the node is yours, that holds for every climb that it serves.
    """
    _post_action(
        name, "drain", f"{name} finishes its runs and gets no more. `autolab nodes resume {name}` undoes this."
    )


@nodes.command()
@click.argument("name")
@options.on_climb
def resume(name: str) -> None:
    """Send runs again to a node that was drained, or set aside after repeated failures."""
    _post_action(name, "resume", f"{name} gets runs again.")


def _post_action(name: str, verb: str, done: str) -> None:
    climb = session.current_climb()
    node_id = _find(climb, name)["id"]
    climb.post(f"nodes/{node_id}/{verb}/")
    others = climb.get(f"nodes/{node_id}/drain/")["other_climbs"]
    output.result(
        _find(climb, node_id), [done, *(f"The same goes for {other}, which it serves too." for other in others)]
    )


@nodes.command("rm")
@click.argument("name")
@options.on_climb
def remove(name: str) -> None:
    """Remove a node from this climb. Its runs go back into the queue. If it serves no other climb, it stops."""
    climb = session.current_climb()
    node = _find(climb, name)
    climb.delete(f"nodes/{node['id']}/")
    output.result({"removed": node["name"]}, f"{node['name']} no longer serves {climb.project}.")


def _find(climb: Climb, name: str) -> Json:
    every: list[Json] = climb.get("nodes/")
    found = [node for node in every if name in (node["name"], f"{node['owner']}/{node['name']}")]
    found = found or [node for node in every if name and node["id"].startswith(name)]
    if len(found) > 1:
        raise Refused(f"That could be {' or '.join('{owner}/{name}'.format(**node) for node in found)}. Name one.")
    if not found:
        raise Refused(f"{climb.project} has no node {name}. `autolab nodes` lists them.")
    return found[0]
