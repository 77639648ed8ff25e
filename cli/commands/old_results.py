"""memory import."""

import sys
from collections.abc import Callable
from typing import Any, BinaryIO

import click

from autolab.cli import options, output, session
from autolab.cli.json_types import Json
from autolab.cli.values import direction, name_of
from autolab.common.errors import Refused
from autolab.common.row_numbers import row_numbers
from autolab.common.saved_text import MAX_TABLE_BYTES, read_text

MAX_ROWS_LISTED = 10


def _row_numbers(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> list[int]:
    try:
        return row_numbers(",".join(values))
    except Refused as error:
        raise click.BadParameter(str(error)) from error


def _rows_option(flag: str, help_text: str) -> Callable[[options.Command], options.Command]:
    return click.option(flag, metavar="LINES", multiple=True, callback=_row_numbers, help=help_text)


@click.command("import")
@click.argument("file", type=click.File("rb"))
@click.option("--preview", is_flag=True, help="Show how the file is read, and store nothing.")
@click.option("--metric", metavar="NAME", default="", help="The column with the score. By default, the climb's metric.")
@click.option("--minimize", is_flag=True, help="Lower is better.")
@click.option("--maximize", is_flag=True, help="Higher is better.")
@click.option("--status-column", metavar="NAME", help="The column that says how each run ended, or none.")
@click.option("--succeeded", metavar="STATUS", multiple=True, help="A status whose scores count. May repeat.")
@click.option("--failed", metavar="STATUS", multiple=True, help="A status whose scores do not count. May repeat.")
@click.option("--decimal", type=click.Choice(["point", "comma"]), help="The decimal mark in the scores.")
@click.option("--scale", type=click.Choice(["fraction", "percent"]), help="Whether 0.95 means 95% or 0.95%.")
@_rows_option("--leave-out", "Rows to leave out, such as 4,7-9.")
@_rows_option("--keep", "Rows to keep with their scores, though they look like summaries or failures.")
@click.option("--replace", is_flag=True, help="Delete the earlier import that this file corrects.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask before storing.")
@options.on_climb
def import_results(
    file: BinaryIO, metric: str, minimize: bool, maximize: bool, preview: bool = False, yes: bool = False, **more: Any
) -> None:
    """Turn a table of old results into memories, one line for each attempt.

    It reads CSV, TSV, Markdown and JSON, as from W&B, MLflow, Optuna, NNI or a results.tsv. A row is added only once.
    On a terminal it shows what it understood, and asks before storing.
    """
    name, way, climb = name_of(file), direction(minimize, maximize), session.current_climb()
    fields = {"text": read_text(file, name, MAX_TABLE_BYTES), "name": name, "metric": metric, "direction": way}
    fields |= {key: value for key, value in more.items() if value}
    if preview:
        _show(climb.post("memories/import/preview/", **fields))
    elif yes or output.wants_json() or not (output.can_ask() and sys.stdout.isatty()):
        _show(climb.post("memories/import/", **fields))
    else:
        _import_if_confirmed(climb, fields)


def _import_if_confirmed(climb: session.Climb, fields: Json) -> None:
    seen = climb.post("memories/import/preview/", **fields)
    _show(seen)
    is_replacing = bool(seen["earlier"]) and (
        fields.get("replace") or click.confirm("Replace the earlier import?", err=True)
    )
    if not seen["added"] and not is_replacing:
        return
    if not click.confirm("Store it as shown?", default=True, err=True):
        output.say("Nothing was stored. `autolab memory import --help` lists the flags that correct how it is read.")
        return
    done = climb.post("memories/import/", **fields | {"replace": is_replacing})
    output.result(done, [done["message"], *_saved(done)])
    output.warn(*(warning for warning in done["warnings"] if warning not in seen["warnings"]))


def _show(done: Json) -> None:
    omitted = [("Left out", _listed(done["left_out"])), ("No score", _listed(done["unscored"]))]
    output.result(done, [done["message"], *_saved(done), "", *output.labelled([*done["understood"].items(), *omitted])])
    output.warn(*done["warnings"])


def _saved(done: Json) -> list[str]:
    return [f"Saved {made['id'][:8]}: {made['title']}" for made in done["memories"]]


def _listed(rows: list[Json]) -> str:
    lines = [f"{row['place']}: {row['reason']} ({row['text'][:50]})" for row in rows[:MAX_ROWS_LISTED]]
    more = [f"{len(rows) - len(lines):,} more, which --json lists"] if len(rows) > len(lines) else []
    return "\n".join([*lines, *more])
