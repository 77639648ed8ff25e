"""audit and storage."""

from datetime import datetime

import click

from autolab.cli import options, output, session
from autolab.cli.json_types import Json
from autolab.common.figures import count, size_in_words


@click.command()
@click.option("--topic", type=click.Choice(["settings", "roles", "secrets", "main"]), help="Only these changes.")
@click.option("--server", "of_server", is_flag=True, help="For site admins: every climb, and the accounts too.")
@click.option("--limit", type=click.IntRange(1, 500), default=50, metavar="N", help="How many to list. By default 50.")
@click.option("--offset", type=click.IntRange(0), default=0, metavar="N", help="Skip the newest N.")
@options.on_climb
def audit(of_server: bool, **query: object) -> None:
    """List who changed the climb's settings, roles, secrets and main, newest first."""
    entries = (session.connect() if of_server else session.current_climb()).get("audit/", **query)
    rows = [row for entry in entries for row in _rows(entry, of_server)]
    output.result(entries, output.table(rows, "Nothing of the kind has been changed."))


def _rows(entry: Json, of_server: bool) -> list[list[str]]:
    when = f"{datetime.fromisoformat(entry['created_at']).astimezone():%Y-%m-%d %H:%M}"
    cells = [when, entry["actor"] or "AutoLab", *[entry["project"] or ""] * of_server, entry["action"]]
    first, *others = entry["text"].split("\n")
    return [[*cells, first], *([*[""] * len(cells), line] for line in others)]


@click.command()
@options.on_server
def storage() -> None:
    """Show how much of the server's disk your climbs take, and your limit."""
    use = session.connect().get("storage/")
    parts = {"code": "code_bytes", "logs": "log_bytes", "artifacts": "artifact_bytes"}
    rows = [[each["project"], *(size_in_words(each[key]) for key in parts.values())] for each in use["climbs"]]
    limit = "with no limit" if use["limit_bytes"] is None else f"of {size_in_words(use['limit_bytes'])}"
    lines = [f"Your climbs take {size_in_words(use['used_bytes'])}, {limit}."]
    if days := use["expire_after_days"]:
        lines.append(f"Logs and artifacts expire after {count(days, 'day')}, except main's.")
    output.result(use, [*lines, *(output.table([["climb", *parts], *rows]) if rows else [])])
