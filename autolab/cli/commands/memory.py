"""memory."""

import codecs
from typing import BinaryIO

import click

from autolab.cli import options, output, session
from autolab.common.errors import Refused

MAX_FILE_BYTES = 1024**2


@click.group(invoke_without_command=True)
@options.on_climb
@click.pass_context
def memory(context: click.Context) -> None:
    """List what the climb remembers. The agent reads it whenever it plans."""
    if context.invoked_subcommand is None:
        memories = session.current_climb().get("memories/")
        rows = [[item["id"][:8], item["author"], item["title"]] for item in memories]
        output.result(
            {"memories": memories}, output.table(rows, "Nothing yet. Tell it something with `autolab memory add`.")
        )


@memory.command()
@click.argument("text", required=False)
@click.option("-f", "--file", type=click.File("rb"), help="Read the text from a file, or with - from standard input.")
@click.option("--title", default="", help="By default, its first line.")
@click.option("--ref", "references", metavar="URL", multiple=True, help="A source. May repeat.")
@options.on_climb
def add(text: str | None, file: BinaryIO | None, title: str, references: tuple[str, ...]) -> None:
    """Tell the agent something, above all what you have already tried. It is kept word for word."""
    if (text is None) == (file is None):
        raise click.UsageError("Give the text, or a file with -f.")
    made = session.current_climb().post(
        "memories/", text=_text_of(file) if file else text, title=title, references=references
    )
    output.result(made, f"Saved {made['id'][:8]}: {made['title']}")


def _text_of(file: BinaryIO) -> str:
    content = file.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise Refused(f"{file.name} is far too long for a memory, which holds 20,000 characters. Split it by theme.")
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return content.decode("utf-16" if is_utf16 else "utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        raise Refused(f"{file.name} is not UTF-8 or UTF-16 text. Save it as UTF-8.") from error


@memory.command()
@click.argument("memory_id", metavar="ID")
@options.on_climb
def show(memory_id: str) -> None:
    """Show a memory in full."""
    found = session.current_climb().get(f"memories/{session.segment(memory_id)}/")
    sources = [f"[{number}] {reference['url']}" for number, reference in enumerate(found["references"], 1)]
    output.result(found, [f"{found['title']} (from {found['author']})", "", found["text"], *sources])


@memory.command("rm")
@click.argument("memory_id", metavar="ID")
@options.on_climb
def remove(memory_id: str) -> None:
    """Delete a memory: your own, or as the climb's admin, any."""
    climb = session.current_climb()
    climb.client.request("DELETE", climb.route(f"memories/{session.segment(memory_id)}/"))
    output.result({"removed": memory_id}, f"Deleted {memory_id}.")


COMMANDS = [memory]
