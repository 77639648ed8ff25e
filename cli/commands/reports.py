"""report and export."""

import sys

import click

from autolab.cli import options, output, session
from autolab.common.text import plain


@click.command()
@options.on_climb
def report() -> None:
    """Print what the climb found, as Markdown.

    It says what was merged, what each change was worth, what failed and what it cost.
    """
    climb = session.current_climb()
    text = climb.download("report/").decode()
    output.result({"project": climb.project, "report": text}, text.rstrip())


@click.command()
@click.option("--format", "form", type=click.Choice(["csv", "tsv", "json", "patch"]), help="By default csv.")
@options.on_climb
def export(form: str | None) -> None:
    """Print every experiment as a table, or every merge as a patch.

    To take the merges into your own repository, check out the commit that `init` started from and run:

    \b
        autolab export --format patch | git am
    """
    if output.wants_json() and form not in (None, "json"):
        raise click.UsageError(f"--json cannot go with --format {form}.")
    climb, form = session.current_climb(), "json" if output.wants_json() else form or "csv"
    content = climb.download(f"export/{form}/", timeout_s=600)
    if not content:
        output.warn("No merge has changed a file yet, so there is no patch.")
    elif sys.stdout.isatty():
        click.echo(plain(content.decode(errors="replace")), nl=False)
    else:
        sys.stdout.buffer.write(content)  # Not decoded, because a patch must keep the files' exact bytes.
