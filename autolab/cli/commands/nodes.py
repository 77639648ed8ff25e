"""serve and nodes."""

import logging
import signal
import socket
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

import click

from autolab.cli import options, output, session
from autolab.cli.session import Climb, Json
from autolab.cli.workspace.state import State
from autolab.common.errors import Refused
from autolab.common.figures import count
from autolab.common.home import lock_folder, server_home
from autolab.common.logins import logins_path

if TYPE_CHECKING:
    from autolab.node_agent.daemon import Daemon


@click.command()
@click.option("--project", "projects", metavar="OWNER/SLUG", multiple=True, help="A climb to serve. May repeat.")
@click.option("--name", help="The node's name. By default, the host's.")
@click.option("--slots", type=click.IntRange(1, 1024), help="Runs at a time. By default one for each GPU, or one.")
@click.option("--gpus", metavar="0,1", help="The GPUs to use, or `none`. By default all that are visible.")
@click.option("--label", "labels", multiple=True, help="A label for `submit --node`. May repeat.")
@click.option("--data", metavar="PATH=DIR", multiple=True, help="Where this machine has a --data path. May repeat.")
@options.url
def serve(
    projects: tuple[str, ...],
    name: str | None,
    slots: int | None,
    gpus: str | None,
    labels: tuple[str, ...],
    data: tuple[str, ...],
) -> None:
    """Run experiments on this machine.

    Start it in the environment that your script needs, since runs inherit it. The first Ctrl-C lets the runs in hand
    finish. The second ends them, and they go back into the queue.
    """
    from autolab.node_agent.daemon import Capacity, Daemon
    from autolab.node_agent.hardware import usable_gpus
    from autolab.node_agent.layout import Layout

    client = session.connect()
    climbs = [Climb(client, session.checked_project(project)) for project in projects] or [session.current_climb()]
    cards = usable_gpus(None if gpus is None else [] if gpus in ("", "none") else gpus.split(","))
    layout = Layout(client.url, name or socket.gethostname(), _local_data(climbs, data))
    with lock_folder(layout.root, "node", f"This machine is already serving as {layout.name}. Use another --name."):
        capacity = Capacity(slots or len(cards) or 1, cards, labels)
        daemon = Daemon(client, layout, [climb.project for climb in climbs], capacity)
        hardware = f"{count(capacity.slots, 'slot')} and {count(len(cards), 'GPU')}"
        output.say(f"Serving {', '.join(climb.project for climb in climbs)} as {layout.name}, with {hardware}.")
        output.say(f"Code from the agent and from {', '.join(daemon.coders)} runs here with your user's rights.")
        if exposed := [str(path) for path in (logins_path(), server_home()) if path.exists()]:
            output.warn(f"Runs can read {' and '.join(exposed)}. To prevent that, serve as another user.")
        logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
        _obey_signals(daemon)
        daemon.serve()


def _local_data(climbs: list[Climb], pairs: tuple[str, ...]) -> dict[tuple[str, str], Path]:
    """The workspace's own copies of its climb's data, and those that were named."""
    wanted, state = [(climb.project, path) for climb in climbs for path in climb.get()["data"]], State.find(Path.cwd())
    found = {
        (project, path): (state.root / path).resolve()
        for project, path in wanted
        if state and state.project == project and (state.root / path).exists()
    }
    for pair in pairs:
        path, _, place = pair.partition("=")
        keys = [key for key in wanted if key[1] == str(PurePosixPath(path))]
        if not keys:
            raise Refused(f"{path} is not a data path of this climb. Add it with `autolab settings --data {path}`.")
        if not place or not Path(place).expanduser().exists():
            raise Refused(f"--data {pair} names nothing on this machine. Write it as PATH=DIR.")
        found |= dict.fromkeys(keys, Path(place).expanduser().resolve())
    return found


def _obey_signals(daemon: "Daemon") -> None:
    def on_first_interrupt(*_: object) -> None:
        signal.signal(signal.SIGINT, lambda *_: daemon.abort())
        if daemon.running:
            logging.info("Finishing %s first. Press Ctrl-C again to end now.", count(len(daemon.running), "run"))
        daemon.drain()

    signal.signal(signal.SIGINT, on_first_interrupt)
    signal.signal(signal.SIGTERM, lambda *_: daemon.abort())


@click.command()
@options.on_climb
def nodes() -> None:
    """List the climb's nodes."""
    found = session.current_climb().get("nodes/")
    output.result(
        found, output.table([_row(node) for node in found], "There are none. Attach one with `autolab serve`.")
    )


def _row(node: Json) -> list[str]:
    models = list(node["gpus"].values())
    hardware = ", ".join(f"{models.count(model)} x {model}" for model in dict.fromkeys(models)) or node["cpu"]
    state = "online" if node["online"] else "offline"
    return [node["name"], state, f"{node['busy']} of {node['slots']} busy", ",".join(node["labels"]), hardware]


COMMANDS = [serve, nodes]
