"""init and push: the code that a climb starts from."""

import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from autolab.cli import options, output, session, starting_point
from autolab.cli.json_types import Json
from autolab.cli.session import Climb
from autolab.cli.settings_flags import given_settings, settings_flags
from autolab.cli.workspace.state import FOLDER, State
from autolab.common.errors import Refused
from autolab.common.figures import count, size_in_words, some
from autolab.common.home import autolab_home
from autolab.common.objective import SEVERAL_GOALS, conditions_in, has_several_goals, objective_warnings, read_objective

if TYPE_CHECKING:
    from autolab.cli.workspace.tree import Workspace

FILES_LISTED = 12
_NEXT_STEPS = (
    "Next, `autolab serve` attaches this machine, `autolab check` tries one run, and `autolab start` begins.\n"
    "If you edit anything before then, send it with `autolab push`."
)


@click.command()
@click.option("-y", "--yes", is_flag=True, help="Do not prompt.")
@click.option("--start", is_flag=True, help="Start the climb too.")
@click.option("--no-internet", is_flag=True, help="The same as --internet off.")
@settings_flags
@options.on_server
def init(yes: bool, start: bool, no_internet: bool, **flags: Any) -> None:
    """Make a climb from this folder.

    The files are uploaded as they are, except for what git ignores, environments, caches and secrets. Your own .git
    is not touched. In an empty folder, the agent writes the first version.
    """
    from autolab.cli.workspace.tree import Workspace

    if no_internet and flags["internet"] == "on":
        raise click.UsageError("Give --no-internet or --internet on, not both.")
    flags["internet"] = "off" if no_internet else flags["internet"]
    root, settings, may_ask = Path.cwd(), given_settings(flags), not yes and output.can_ask()
    _check_folder(root)
    client = session.connect()
    client.get("me/")  # Fail on a bad login now, before the user has answered any prompts.
    workspace = Workspace(State(root, client.url), client, settings)
    try:
        settings = _complete(settings, root, may_ask=may_ask, has_code=bool(workspace.selection.sizes))
        climb = _create(workspace, settings, may_ask=may_ask)
    finally:
        if not workspace.state.project:
            shutil.rmtree(root / FOLDER, ignore_errors=True)
    output.warn(*workspace.selection.warnings, *climb["warnings"], *objective_warnings(climb))
    if start:
        climb["status"] = Climb(client, climb["project"]).post("start/")["status"]
    conditions = f", requiring {' and '.join(climb['require'])}" if climb["require"] else ""
    next_steps = "Attach a machine with `autolab serve`." if start else _NEXT_STEPS
    output.result(
        climb | {"files": list(workspace.selection.sizes), "left_out": workspace.selection.left_out},
        [f"Made {climb['project']}, to {climb['direction']} {climb['metric']}{conditions}: {climb['url']}", next_steps],
    )


def _check_folder(root: Path) -> None:
    state = State.find(root)
    if state and state.root == root:
        raise Refused(
            f"This folder is already a workspace of {state.project}.\nTo make a new climb, delete {FOLDER}/ first."
        )
    if root / FOLDER == autolab_home() or root == Path.home():
        raise Refused("This is your home folder. Run `autolab init` in your project's folder.")
    if (root / FOLDER).exists() and not (root / FOLDER / ".gitignore").exists():
        raise Refused(f"{FOLDER} here was not made by `autolab init`. Move it away first.")


def _complete(given: Json, root: Path, *, may_ask: bool, has_code: bool) -> Json:
    """Fill in missing settings from the objective's text, or by prompting. An unclear goal is never guessed."""

    def ask(question: str, flags: str, **how: Any) -> str:
        if not may_ask:
            raise Refused(f"{question}? Say so with {flags}.")
        return str(click.prompt(question, err=True, **how)).strip()

    objective = given.get("objective")
    if not objective and not given.get("metric"):
        objective = ask("What should this climb achieve", '--objective, as in "minimize val_loss"')
    metric, direction = read_objective(objective or "", given.get("metric"))
    require = given.get("require") or conditions_in(objective or "")
    if not metric and has_several_goals(objective or ""):
        flags = "--metric NAME, and set limits on the rest with --require, as in 'latency_ms<=50'"
        metric = ask(f"{SEVERAL_GOALS} Under which name does your script print the one to optimize", flags)
        require = require or _ask_for_limits()
    metric = metric or ask("Under which name does your script print the score", "--metric NAME")
    way = given.get("direction") or direction or read_objective(objective or "", metric)[1]
    choice = click.Choice(["minimize", "maximize"])
    way = way or ask(f"Should {metric} be minimized or maximized", "--minimize or --maximize", type=choice)
    run = given.get("run", "")
    if not run and has_code and may_ask:
        run = ask("Which command runs it once (empty: let the agent find out)", "--run", default="", show_default=False)
    goal: Json = {"objective": objective or f"{way} {metric}", "metric": metric, "direction": way}
    return {"name": root.name or "climb", **given, **goal, "require": require, "run": run}


def _ask_for_limits() -> list[str]:
    question = "Which limits must the other metrics meet, such as latency_ms<=50 (empty: none)"
    while (answer := click.prompt(question, default="", show_default=False, err=True).strip()) and not conditions_in(
        answer
    ):
        output.warn("Write each limit as a name, a comparison and a plain number.")
    return conditions_in(answer)


def _create(workspace: "Workspace", settings: Json, *, may_ask: bool) -> Json:
    for line in _what_is_uploaded(workspace):
        (output.progress if output.wants_json() else output.say)(line)
    if may_ask and workspace.selection.sizes:
        click.confirm(f"Upload them to {workspace.client.url}?", default=True, abort=True, err=True)
    if may_ask and "confine" not in settings and sys.platform == "linux":
        question = "Confine runs, so that the agent's code reads no logins and writes only to its own folders?"
        settings = settings | {"confine": click.confirm(question, default=True, err=True)}
    upload = {"upload": workspace.upload()} if workspace.selection.sizes else {}
    climb: Json = workspace.client.post("climbs/", **workspace.surroundings() | settings, **upload)
    workspace.state.project = climb["project"]
    workspace.mark(climb["main"])
    return climb


def _what_is_uploaded(workspace: "Workspace") -> list[str]:
    sizes = workspace.selection.sizes
    top_level: dict[str, list[int]] = {}
    for path, size in sizes.items():
        top_level.setdefault("".join(path.partition("/")[:2]), []).append(size)
    ignored = workspace.ignored()
    largest = sorted(sorted(top_level, key=lambda top: -sum(top_level[top]))[:FILES_LISTED])
    return [
        f"Uploading {count(len(sizes), 'file')}, {size_in_words(sum(sizes.values()))}:"
        if sizes
        else "No files to upload.",
        *(f"  {top}" + (f" ({count(len(top_level[top]), 'file')})" if top.endswith("/") else "") for top in largest),
        *([f"  and {len(top_level) - len(largest)} more"] if len(top_level) > len(largest) else []),
        *(f"Left out {path}: {reason}." for path, reason in workspace.selection.left_out.items()),
        *([f"Git ignores {some(ignored)}. If runs need any of that, name it with --data."] if ignored else []),
        *([f"Runs get the empty {some(folders)} too."] if (folders := workspace.empty_folders()) else []),
        *(
            f"The submodule {path} is not checked out. If runs need it, run `git submodule update --init` first."
            for path in workspace.missing_submodules()
        ),
    ]


@click.command()
@options.on_climb
def push() -> None:
    """Upload your files as the climb's starting code, for example after fixing what `check` found.

    This works until the first start. After that, only experiments change main: see `submit` and `merge`.
    """
    pushed = starting_point.push(session.current_workspace(session.current_climb()))
    output.result(pushed, f"The climb starts from {pushed['main'][:8]}. {count(len(pushed['files']), 'file')} changed.")
