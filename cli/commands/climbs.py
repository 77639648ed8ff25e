"""clone, projects and open."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlencode, urlsplit

import click

from autolab.cli import options, output, session, views
from autolab.cli.session import Climb
from autolab.cli.workspace.state import FOLDER, State
from autolab.common.errors import Refused

if TYPE_CHECKING:
    from autolab.common.client import Client

PAGES = ("jobs", "files", "chat", "memory", "references", "nodes", "settings")


@click.command()
@click.argument("project", metavar="OWNER/SLUG")
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(path_type=Path, file_okay=False))
@options.on_server
def clone(project: str, folder: Path | None) -> None:
    """Make a workspace for a climb, with main checked out."""
    from autolab.cli.workspace.tree import Workspace

    climb = Climb(session.connect(), session.checked_project(project))
    settings, root = climb.get(), (folder or Path(project.partition("/")[2])).resolve()
    if root.exists() and any(root.iterdir()):
        raise Refused(f"{root} is not empty. Name another folder.")
    root.mkdir(parents=True, exist_ok=True)
    try:
        Workspace(State(root, climb.client.url, project), climb.client, settings).check_out(settings["main"])
    except Refused:
        shutil.rmtree(root / FOLDER, ignore_errors=True)
        raise
    output.result(settings | {"path": str(root)}, f"Cloned {project} into {root}.")


@click.command()
@options.on_server
def projects() -> None:
    """List your climbs."""
    statuses = session.connect().get("climbs/")
    rows = [[item["project"], item["status"], views.agent_state(item), views.score_summary(item)] for item in statuses]
    output.result(statuses, output.table(rows, "You have no climbs. Make one with `autolab init`."))


def sign_in_link(climb: Climb, under: str = "") -> str:
    return _link_to(climb.client, urlsplit(climb.get()["url"]).path + under)


def _link_to(client: "Client", path: str) -> str:
    return f"{client.post('sign-in-links/')['url']}?{urlencode({'next': path}, safe='/')}"


@click.command("open")
@click.argument("page", metavar="[PAGE|ID]", default="")
@options.on_climb
def open_page(page: str) -> None:
    """Open the climb in a browser, signed in.

    Name a job by its id, or a page: jobs, chat, memory, references, nodes or settings. Outside a workspace it opens the
    list of your climbs.
    """
    if page or session.has_climb():
        climb = session.current_climb()
        under = "" if not page else f"{page}/" if page in PAGES else f"jobs/{climb.job(page)['id']}/"
        link = sign_in_link(climb, under)
    else:
        link = _link_to(session.connect(), "/")
    output.result({"url": link}, link)
    output.open_in_browser(link)
