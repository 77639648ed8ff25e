"""Turning what the CLI prints into a tool's answer: short, in pages, and marked as data."""

import math
from collections.abc import Iterable
from typing import Annotated, Any

import click
from pydantic import Field

from autolab.cli import output, session
from autolab.common.errors import Refused
from autolab.common.figures import count
from autolab.common.text import as_data
from autolab.scores.hiding import hide_values

PAGE_CHARACTERS = 8000
"""Under the 10,000 bytes at which some agents cut a tool's answer short."""
ROW_CHARACTERS = 300

Id = Annotated[str, Field(description="Any unique prefix of the id.")]
Page = Annotated[int, Field(ge=1, le=100_000)]


def printed(command: click.Command, **arguments: Any) -> str:
    """What one of the CLI's commands prints, with its warnings. Arguments that are left out have their defaults."""
    with output.captured() as lines:
        click.get_current_context().invoke(command, **arguments)
    return "\n".join(lines)


def without_hidden_metrics(text: str) -> str:
    return hide_values(text, session.current_climb().get()["hide_metric"])


def paged(text: str | Iterable[str], label: str, page: int = 1) -> str:
    text = text if isinstance(text, str) else "\n".join(text)
    pages = page_count(text)
    if page > pages:
        raise Refused(f"It has {count(pages, 'page')}.")
    shown = as_data(text[(page - 1) * PAGE_CHARACTERS : page * PAGE_CHARACTERS], label)
    return shown if pages == 1 else f"{shown}\nPage {page} of {pages}."


def page_count(text: str) -> int:
    return max(1, math.ceil(len(text) / PAGE_CHARACTERS))


def brief(text: str | Iterable[str], label: str) -> str:
    """For a tool that has no pages. The middle is cut, since a result's warnings come last."""
    text, half = text if isinstance(text, str) else "\n".join(text), PAGE_CHARACTERS // 2
    if len(text) > PAGE_CHARACTERS:
        text = f"{text[:half]}\n[{len(text) - 2 * half:,} characters are left out]\n{text[-half:]}"
    return as_data(text, label)


def row(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= ROW_CHARACTERS else f"{line[: ROW_CHARACTERS - 1]}…"
