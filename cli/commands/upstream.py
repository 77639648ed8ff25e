"""branch and sync: the climb and the person's own git repository."""

from dataclasses import replace
from typing import TYPE_CHECKING

import click

from autolab.cli import options, output, session
from autolab.common.errors import Refused
from autolab.common.figures import count

if TYPE_CHECKING:
    from autolab.cli.workspace.own_repository import OwnRepository

_base = click.option("--base", metavar="REF", help="The commit that the climb's code came from, if it does not know.")


@click.command()
@click.argument("name", required=False)
@_base
@click.option("--force", is_flag=True, help="Replace a branch of that name that has other commits.")
@options.on_climb
def branch(name: str | None, base: str | None, force: bool) -> None:
    """Make a branch in your repository, with one commit for each gain.

    It is called autolab/SLUG unless you name it, and starts at the commit that the climb started from or last synced
    with. Your files, index and other branches are not touched. A submodule that was edited gets a branch too.
    """
    from autolab.cli.workspace.upstream import Upstream

    climb = session.current_climb()
    workspace, history = session.current_workspace(climb), climb.get("changes/")
    upstream, name = Upstream(workspace, history, base), name or f"autolab/{climb.project.partition('/')[2]}"
    top = upstream.repository.top
    upstream.repository.run("check-ref-format", "--branch", name)
    series = upstream.series()
    if not series.commits:
        raise Refused(f"Commit {series.base[:8]} already has main's files, so there is nothing to put on a branch.")
    tips = [(replace(upstream.repository, top=folder), commit) for folder, commit in series.tips.items()]
    for repository, commit in () if force else tips:
        _check_nothing_is_lost(repository, name, commit)
    for repository, commit in tips:
        if repository.commit_of(f"refs/heads/{name}") != commit:
            repository.run("branch", "--force", "--no-track", name, commit)
    modules = [str(folder.relative_to(top)) for folder in series.tips if folder != top]
    lines = [
        f"Branch {name} has {count(len(series.commits), 'commit')} on {series.base[:8]}:",
        *upstream.repository.line("log", "--reverse", "--format=  %h %s", f"{series.base}..{series.commits[-1]}").split(
            "\n"
        ),
        *(f"The submodule {module} has a branch of that name too. Push it first." for module in modules),
        *history["new_commands"],
    ]
    output.result({"branch": name, "base": series.base, "commits": series.commits, "submodules": modules}, lines)


def _check_nothing_is_lost(repository: "OwnRepository", name: str, commit: str) -> None:
    old = repository.commit_of(f"refs/heads/{name}")
    if old and not repository.has_ancestor(commit, old):
        raise Refused(f"{repository.top} has a branch {name} with other commits. Give another name, or use --force.")


@click.command()
@click.argument("ref", default="HEAD")
@_base
@click.option("--resolved", is_flag=True, help="Take the files that conflict from this folder, as they are now.")
@options.on_climb
def sync(ref: str, base: str | None, resolved: bool) -> None:
    """Bring your team's new commits, up to REF, into main. By default REF is HEAD.

    They are merged with the climb's gains, and main is measured again as a new baseline, so that their effect is not
    counted as the climb's. It does not fetch: run `git pull` first, or `git fetch` and name origin/main.
    """
    from autolab.cli.workspace.upstream import Upstream

    climb = session.current_climb()
    workspace, history = session.current_workspace(climb), climb.get("changes/")
    upstream = Upstream(workspace, history, base)
    commit = upstream.commit_of(ref)
    if not base and not upstream.repository.has_ancestor(commit, upstream.base):
        own = upstream.base[:8]
        raise Refused(
            f"{ref} does not contain {own}, which the climb has, so syncing would undo that work. Merge them first.\n"
            f"If you have rebased since, `--base {own}` takes every difference between them."
        )
    tree = upstream.merged_into_main(commit, is_resolved=resolved)
    trees = {"upload": tree, "without_gains": upstream.merged_without_gains(commit)}
    uploads = {name: workspace.upload_tree(each, history["main"]) for name, each in trees.items()}
    synced = climb.post("sync/", **uploads, edited_from=history["main"], upstream=commit, base=upstream.base)
    changed = workspace.git.changed_paths(history["main"], tree)
    output.warn(*synced["warnings"])
    result = (
        f"{count(len(changed), 'file')} changed, so main is measured again." if changed else "No file of main changed."
    )
    output.result(synced | {"upstream": commit, "files": changed}, f"The climb is synced with {commit[:8]}. {result}")
