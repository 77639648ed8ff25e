"""Writes docs/cli.md from the commands' own help."""

import inspect

import click

from autolab.cli.main import autolab

SHARED = {"--help", "--json", "--project", "--url"}
HEAD = """# The `autolab` command

This page is made from the help, by `make docs`.

- A command that prints a result takes `--json`, and then prints only JSON on standard output. `NO_COLOR` is honoured.
- A command about a climb takes `--project OWNER/SLUG`. Without it, it means the workspace that it is run in.
- The server is `--url`, or `AUTOLAB_URL` with `AUTOLAB_TOKEN`, or the workspace's, or the saved login's.
- An id can be any unique prefix. The exit status is 0 when done, 1 when refused or failed, and 2 for wrong usage.
"""


def sections(command, parent=None):
    context = click.Context(command, parent, info_name=command.name)
    if parent:
        pieces = [
            piece for piece in command.collect_usage_pieces(context) if piece != "[OPTIONS]" and "COMMAND" not in piece
        ]
        yield f"{'##' if parent.parent is None else '###'} `{' '.join([context.command_path, *pieces])}`\n"
        yield inspect.cleandoc(command.help).replace("\b\n", "") + "\n"
        options = [each for each in command.params if isinstance(each, click.Option) and not SHARED & set(each.opts)]
        records = [option.get_help_record(context) for option in options]
        rows = [f"| `{flag}` | {text} |" for flag, text in (map(cell, record) for record in records if record)]
        yield from ["\n".join(["| Option | |", "|---|---|", *rows, ""])] * bool(rows)
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        if not (inner := command.get_command(context, name)).hidden:
            yield from sections(inner, context)


def cell(text):
    return text.replace("|", "\\|")


def reference():
    return "\n".join([HEAD, *sections(autolab)])


if __name__ == "__main__":
    print(reference(), end="")
