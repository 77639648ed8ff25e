"""Printing. Text may come from a log, a file or a model, so `plain` strips its control characters first."""

import json
import os
import shutil
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

from autolab.cli import options
from autolab.common.figures import figure
from autolab.common.text import plain

_COLOURS = {
    **dict.fromkeys(("merged", "online"), "green"),
    **dict.fromkeys(("running", "confirming"), "cyan"),
    **dict.fromkeys(("failed", "needs attention", "set aside"), "red"),
    **dict.fromkeys(("inconclusive", "no model", "stopping", "drained", "held back"), "yellow"),
}


class _Capture(threading.local):
    lines: list[str] | None = None


_capture = _Capture()


@contextmanager
def captured() -> Iterator[list[str]]:
    """Collect this thread's results and warnings as plain lines, and print none of them."""
    _capture.lines = []
    try:
        yield _capture.lines
    finally:
        _capture.lines = None


def wants_json() -> bool:
    return bool(options.given("json"))


def can_ask() -> bool:
    return _capture.lines is None and sys.stdin.isatty() and sys.stderr.isatty()


def ask_secret(name: str) -> str:
    return str(click.prompt(name, hide_input=True, err=True)) if sys.stdin.isatty() else sys.stdin.read().rstrip("\r\n")


def open_in_browser(url: str) -> None:
    """Open the URL only in an interactive desktop session. Over SSH, a text browser would take over the terminal."""
    has_desktop = sys.platform == "darwin" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
    if can_ask() and has_desktop and not wants_json() and url.startswith(("http://", "https://")):
        click.launch(url)


def result(data: Any, text: str | Iterable[str]) -> None:
    """Print a command's result: `data` with --json, and otherwise `text`."""
    if wants_json():
        click.echo(json.dumps(data, indent=2))
        return
    for line in [text] if isinstance(text, str) else text:
        say(line)


class Styled(str):
    """A line that `say` prints as it is: its text is already sanitized, and its only escape codes are our colours."""


def say(line: str) -> None:
    if _capture.lines is not None:
        _capture.lines.append(plain(line))
        return
    click.echo(line if isinstance(line, Styled) else plain(line), color=False if os.environ.get("NO_COLOR") else None)


def warn(*warnings: str) -> None:
    for warning in warnings:
        text = f"Warning: {plain(warning)}".replace("\n", "\n         ")
        if _capture.lines is None:
            click.echo(text, err=True)
        else:
            _capture.lines.append(text)


def progress(line: str) -> None:
    if sys.stderr.isatty():
        click.echo(plain(line), err=True)


def score(value: float | None) -> str:
    return "-" if value is None else figure(value, digits=5)


def table(rows: Sequence[Sequence[str]], empty: str = "", widths: Sequence[int] = ()) -> list[str]:
    """Aligned columns. On a terminal the last one is cut to fit, and a cell that is a status is coloured."""
    cells = [[" ".join(plain(cell).split()) for cell in row] for row in rows]
    if not cells:
        return [empty]
    widths = widths or [max(len(row[column]) for row in cells) for column in range(len(cells[0]) - 1)]
    spare_width = shutil.get_terminal_size().columns - sum(widths) - 2 * len(widths)
    last_width = max(30, spare_width) if sys.stdout.isatty() and _capture.lines is None else None
    return [_row(row, widths, last_width) for row in cells]


def _row(row: list[str], widths: Sequence[int], last_width: int | None) -> Styled:
    last = row[-1] if last_width is None or len(row[-1]) <= last_width else f"{row[-1][: last_width - 1]}…"
    padded = [_coloured(cell) + " " * (width - len(cell)) for cell, width in zip(row, widths, strict=False)]
    return Styled("  ".join([*padded, _coloured(last)]).rstrip())


def _coloured(cell: str) -> str:
    return click.style(cell, fg=_COLOURS[cell]) if cell in _COLOURS else cell


def labelled(pairs: Iterable[tuple[str, str]]) -> list[str]:
    """Labelled values, one to a line. Empty ones are left out."""
    shown = [(label, plain(value)) for label, value in pairs if value]
    width = max((len(label) for label, _ in shown), default=0) + 2
    indent = "\n" + " " * width
    return [
        Styled(click.style(label.ljust(width), dim=True) + _coloured(text).replace("\n", indent))
        for label, text in shown
    ]
