"""Putting people's text, code and tables into Markdown, so that each shows as it is."""

import re
from collections.abc import Iterable, Sequence

from autolab.common.text import plain

# An underscore inside a word, as in val_loss, means nothing to Markdown. Nor does `[1]` with no address after it.
_MARKUP = re.compile(r"[\\`*<|~&]|(?<!\w)_|_(?!\w)|(?<=\])[(:\[]|^[#>+=-]")


def text(words: str) -> str:
    """Escape text from a person or a model, so that Markdown shows it literally and on one line."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(plain(words).split()))


def code_block(code: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}{language}\n{plain(code).rstrip()}\n{fence}"


def table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Empty if there are no rows."""
    lines = ["| " + " | ".join(map(text, row)) + " |" for row in (heading, *rows)]
    return "\n".join([lines[0], "|---" * len(heading) + "|", *lines[1:]]) if lines[1:] else ""
