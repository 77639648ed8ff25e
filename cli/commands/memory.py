"""memory, and its subcommands."""

from typing import BinaryIO

import click

from autolab.cli import options, output, session, views
from autolab.cli.commands import old_results
from autolab.cli.groups import Standalone
from autolab.cli.json_types import Json
from autolab.cli.values import name_of
from autolab.common.errors import Refused
from autolab.common.saved_text import read_text

MAX_FILE_BYTES = 1024**2


@click.group(cls=Standalone)
@click.option("--by", type=click.Choice(["people", "autolab", "research"]), help="Only memories from this source.")
@click.option("--search", metavar="WORDS", help="Only memories that match, the best first.")
@options.on_climb
def memory(by: str | None, search: str | None) -> None:
    """Show what AutoLab knows, and list the climb's memories. The agent reads them whenever it plans."""
    climb = session.current_climb()
    known, memories = climb.get("memories/summary/"), climb.get("memories/", by=by, search=search)
    rows = [[item["id"][:8], item["created_at"][:10], item["author"], item["title"]] for item in memories]
    if by or search:
        lines = output.table(rows, "No memory matches.")
    else:
        summary = known["summary"] or "Nothing yet. The summary begins once the baseline has a score."
        table = output.table(rows, "None yet. Tell it what you have tried with `autolab memory add` or `import`.")
        lines = ["# What AutoLab knows", "", summary, "", "# Memories", "", *table]
    output.result(known | {"memories": memories}, lines)
    output.warn(*known["warnings"])


def _content_options(command: options.Command) -> options.Command:
    for decorate in (
        options.on_climb,
        click.option("--exp", "jobs", metavar="ID", multiple=True, help="A job that it is about. May repeat."),
        click.option("--ref", "references", metavar="URL", multiple=True, help="A source. May repeat."),
        click.option("--title", help="By default, its first line."),
        click.option("-f", "--file", type=click.File("rb"), help="Read the text from a file, or with - from stdin."),
    ):
        command = decorate(command)
    return command


def _given_fields(text: str | None, file: BinaryIO | None, **others: str | tuple[str, ...] | None) -> Json:
    if file and text is not None:
        raise click.UsageError("Give the text or a file, not both.")
    fields = {"text": read_text(file, name_of(file), MAX_FILE_BYTES) if file else text, **others}
    return {name: value for name, value in fields.items() if value not in (None, ())}


def _route(memory_id: str) -> str:
    if not (memory_id.isascii() and memory_id.isalnum()) or memory_id in ("summary", "import"):
        raise Refused(f"{memory_id!r} is not a memory's id. `autolab memory` lists them.")
    return f"memories/{memory_id}/"


def _print_saved(saved: Json) -> None:
    output.result(saved, f"Saved {saved['id'][:8]}: {saved['title']}")
    output.warn(*saved["warnings"])


@memory.command()
@click.argument("text", required=False)
@_content_options
def add(text: str | None, file: BinaryIO | None, **others: str | tuple[str, ...] | None) -> None:
    """Tell the agent something, above all what you have already tried. It is kept word for word."""
    fields = _given_fields(text, file, **others)
    if "text" not in fields:
        raise click.UsageError("Give the text, or a file with -f.")
    _print_saved(session.current_climb().post("memories/", **fields))


@memory.command()
@click.argument("memory_id", metavar="ID")
@click.argument("text", required=False)
@click.option("--if-version", "version", type=int, metavar="N", help="Refuse if it has changed since version N.")
@_content_options
def edit(
    memory_id: str, text: str | None, file: BinaryIO | None, version: int | None, **others: str | tuple[str, ...] | None
) -> None:
    """Change a memory of your own. Only the fields that you pass are replaced."""
    fields = _given_fields(text, file, **others)
    if not fields:
        raise click.UsageError("Give the new text, or one of -f, --title, --ref and --exp.")
    climb, route = session.current_climb(), _route(memory_id)
    fields["version"] = climb.get(route)["version"] if version is None else version
    _print_saved(climb.client.json("PATCH", climb.route(route), json=fields))


@memory.command()
@click.argument("memory_id", metavar="ID")
@options.on_climb
def show(memory_id: str) -> None:
    """Show a memory in full, with its sources."""
    found = session.current_climb().get(_route(memory_id))
    about = output.labelled(
        [
            ("From", f"{found['author']}, {found['created_at'][:10]}"),
            ("Version", str(found["version"]) if found["edited_at"] else ""),
            ("Jobs", " ".join(job_id[:8] for job_id in found["jobs"])),
        ]
    )
    sources = views.numbered_sources(found["references"])
    output.result(found, [found["title"], *about, "", found["text"].rstrip(), *[""] * bool(sources), *sources])


@memory.command("rm")
@click.argument("memory_id", metavar="ID")
@options.on_climb
def remove(memory_id: str) -> None:
    """Delete one of your memories. A climb's admin can delete anyone's."""
    climb = session.current_climb()
    climb.delete(_route(memory_id))
    output.result({"removed": memory_id}, f"Deleted {memory_id}.")


memory.add_command(old_results.import_results)
