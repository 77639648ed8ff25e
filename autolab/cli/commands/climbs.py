"""init, clone, projects and open."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode, urlsplit

import click

from autolab.cli import options, output, session, views
from autolab.cli.session import Climb, Json
from autolab.cli.settings_flags import given_settings, settings_flags
from autolab.cli.workspace.state import FOLDER, State
from autolab.common.errors import Refused
from autolab.common.figures import count, size_in_words
from autolab.common.home import autolab_home
from autolab.common.objective import conditions_in, doubts_about, read_objective

if TYPE_CHECKING:
    from autolab.cli.workspace.tree import Workspace
    from autolab.common.client import Client

FILES_LISTED = 12
PAGES = ("jobs", "chat", "memory", "references", "nodes", "settings")


@click.command()
@click.option("-y", "--yes", is_flag=True, help="Ask nothing.")
@click.option("--start", is_flag=True, help="Start the climb too.")
@click.option("--no-internet", is_flag=True, help="The same as --internet off.")
@settings_flags
@options.on_server
def init(yes: bool, start: bool, no_internet: bool, **flags: Any) -> None:
    """Make a climb from this folder.

    The files are uploaded as they are, less what git ignores, environments, caches and secrets. Your own .git is not
    touched. In an empty folder, the agent writes the first version.
    """
    from autolab.cli.workspace.tree import Workspace

    if no_internet and flags["internet"] == "on":
        raise click.UsageError("Give --no-internet or --internet on, not both.")
    flags["internet"] = "off" if no_internet else flags["internet"]
    root, settings, may_ask = Path.cwd(), given_settings(flags), not yes and output.can_ask()
    _refuse_bad_place(root)
    client = session.connect()
    client.get("me/")  # Before any questions are asked in vain.
    workspace = Workspace(State(root, client.url), client, settings)
    try:
        settings = _complete(settings, root, may_ask=may_ask, has_code=bool(workspace.selection.sizes))
        climb = _create(workspace, settings, may_ask=may_ask)
    finally:
        if not workspace.state.project:
            shutil.rmtree(root / FOLDER, ignore_errors=True)
    output.warn(*workspace.selection.warnings, *climb["warnings"], *doubts_about(climb))
    if start:
        climb["status"] = Climb(client, climb["project"]).post("start/")["status"]
    conditions = f", requiring {' and '.join(climb['require'])}" if climb["require"] else ""
    next_steps = "Attach a machine with `autolab serve`" + ("." if start else ", then run `autolab start`.")
    output.result(
        climb | {"files": list(workspace.selection.sizes), "left_out": workspace.selection.left_out},
        [f"Made {climb['project']}, to {climb['direction']} {climb['metric']}{conditions}: {climb['url']}", next_steps],
    )


def _refuse_bad_place(root: Path) -> None:
    state = State.find(root)
    if state and state.root == root:
        raise Refused(
            f"This folder is already a workspace of {state.project}.\nTo make a new climb, delete {FOLDER}/ first."
        )
    if root / FOLDER == autolab_home() or root == Path.home():
        raise Refused("This is your home folder. Run `autolab init` in your project's own.")
    if (root / FOLDER).exists() and not (root / FOLDER / ".gitignore").exists():
        raise Refused(f"{FOLDER} here was not made by `autolab init`. Move it away first.")


def _complete(given: Json, root: Path, *, may_ask: bool, has_code: bool) -> Json:
    """Fill in what the flags left out, by reading the objective or by asking. Never by guessing."""

    def ask(question: str, flags: str, **how: Any) -> str:
        if not may_ask:
            raise Refused(f"{question}? Say so with {flags}.")
        return str(click.prompt(question, err=True, **how)).strip()

    objective = given.get("objective")
    if not objective and not given.get("metric"):
        objective = ask("What should this climb achieve", '--objective, as in "minimize val_loss"')
    metric, direction = read_objective(objective or "", given.get("metric"))
    metric = metric or ask("Under which name does your script print the score", "--metric NAME")
    way = given.get("direction") or direction or read_objective(objective or "", metric)[1]
    choice = click.Choice(["minimize", "maximize"])
    way = way or ask(f"Should {metric} be minimized or maximized", "--minimize or --maximize", type=choice)
    run = given.get("run", "")
    if not run and has_code and may_ask:
        run = ask("Which command runs it once (empty: let the agent find out)", "--run", default="", show_default=False)
    goal: Json = {"objective": objective or f"{way} {metric}", "metric": metric, "direction": way}
    goal["require"] = given.get("require") or conditions_in(objective or "")
    return {"name": root.name or "climb", **given, **goal, "run": run}


def _create(workspace: "Workspace", settings: Json, *, may_ask: bool) -> Json:
    for line in _what_is_uploaded(workspace):
        (output.progress if output.wants_json() else output.say)(line)
    if may_ask and workspace.selection.sizes:
        click.confirm(f"Upload them to {workspace.client.url}?", default=True, abort=True, err=True)
    upload = {"upload": workspace.upload()} if workspace.selection.sizes else {}
    climb: Json = workspace.client.post("climbs/", **settings, **upload)
    workspace.state.project = climb["project"]
    workspace.mark(climb["main"])
    return climb


def _what_is_uploaded(workspace: "Workspace") -> list[str]:
    sizes = workspace.selection.sizes
    tops: dict[str, list[int]] = {}
    for path, size in sizes.items():
        tops.setdefault("".join(path.partition("/")[:2]), []).append(size)
    largest = sorted(sorted(tops, key=lambda top: -sum(tops[top]))[:FILES_LISTED])
    return [
        f"Uploading {count(len(sizes), 'file')}, {size_in_words(sum(sizes.values()))}:"
        if sizes
        else "No files to upload.",
        *(f"  {top}" + (f" ({count(len(tops[top]), 'file')})" if top.endswith("/") else "") for top in largest),
        *([f"  and {len(tops) - len(largest)} more"] if len(tops) > len(largest) else []),
        *(f"Left out {path}: {reason}." for path, reason in workspace.selection.left_out.items()),
    ]


@click.command()
@click.argument("project", metavar="OWNER/SLUG")
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(path_type=Path, file_okay=False))
@options.on_server
def clone(project: str, folder: Path | None) -> None:
    """Make a workspace for a climb, holding its main."""
    from autolab.cli.workspace.tree import Workspace

    climb = Climb(session.connect(), session.checked_project(project))
    settings, root = climb.get(), (folder or Path(project.partition("/")[2])).absolute()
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
    rows = [
        [item["project"], item["status"], item["agent"].replace("_", " "), views.standing(item)] for item in statuses
    ]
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
    if page or options.given("project") or State.find(Path.cwd()):
        climb = session.current_climb()
        under = "" if not page else f"{page}/" if page in PAGES else f"jobs/{climb.job(page)['id']}/"
        link = sign_in_link(climb, under)
    else:
        link = _link_to(session.connect(), "/")
    output.result({"url": link}, link)
    output.open_in_browser(link)


COMMANDS = [init, clone, projects, open_page]
