"""final, report and export."""

import contextlib
import sys

import click

from autolab.cli import options, output, session
from autolab.cli.session import Climb
from autolab.cli.waiting import polls
from autolab.common.errors import Refused
from autolab.common.figures import count
from autolab.common.text import plain


@click.command()
@click.option("--again", is_flag=True, help="Run it even if this main has a result.")
@options.on_climb
def final(again: bool) -> None:
    """Run the held-out test of --final on the baseline and on main, and show its result.

    Each gets three runs on fresh seeds. If this main has been tested, that result is shown. The report says how often
    the test was run, since every look that steers the work makes it less of a test.
    """
    climb = session.current_climb()
    if climb.post("final/", again=again)["is_running"]:
        output.progress("Running the final test. It goes on if you press Ctrl-C.")
    test = next(test for test in polls(lambda: climb.get("final/")) if not test["is_running"])
    rows = [
        [row["metric"], *((row[s] or {}).get("text", "none") for s in ("baseline", "main"))] for row in test["rows"]
    ]
    table = output.table([["", "baseline", "main"], *rows]) if rows else []
    output.result(test, [*table, f"Means and standard errors. The test has been run {count(test['looks'], 'time')}."])
    if test["problems"] or not rows:
        raise Refused(f"{next(iter(test['problems']), 'It was cancelled.')}\n`autolab logs RUN` shows a run's output.")


@click.command()
@options.on_climb
def report() -> None:
    """Print what the climb found, as Markdown.

    It says what was merged, what each change was worth, how to reproduce the result, what failed and what it cost.
    """
    climb = session.current_climb()
    text = climb.download("report/").decode()
    output.result({"project": climb.project, "report": text}, text.rstrip())


@click.command()
@click.option("--format", "form", type=click.Choice(["csv", "tsv", "json", "patch"]), help="By default csv.")
@options.on_climb
def export(form: str | None) -> None:
    """Print every experiment as a table, or every merge as a patch.

    `autolab branch` is the simpler way to take the merges into your own repository. With patches, start from the files
    that the climb started from, and run:

    \b
        autolab export --format patch | git am
    """
    if output.wants_json() and form not in (None, "json"):
        raise click.UsageError(f"--json cannot go with --format {form}.")
    climb, form = session.current_climb(), "json" if output.wants_json() else form or "csv"
    content = (form == "patch" and _patches_for_own_repository(climb)) or climb.download(
        f"export/{form}/", timeout_s=600
    )
    if not content:
        output.warn("No merge has changed a file yet, so there is no patch.")
    elif sys.stdout.isatty():
        click.echo(plain(content.decode(errors="replace")), nl=False)
    else:
        sys.stdout.buffer.write(content)  # Not decoded, because a patch must keep the files' exact bytes.


def _patches_for_own_repository(climb: Climb) -> bytes | None:
    from autolab.cli.workspace.upstream import Upstream

    with contextlib.suppress(Refused):  # Outside the person's repository, the server's patches are all there is.
        return Upstream(session.current_workspace(climb), climb.get("changes/")).patches()
    return None
