"""Git's diff, or a file, as numbered and highlighted lines."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe
from pygments.lexer import Lexer
from pygments.lexers import TextLexer, get_lexer_for_filename
from pygments.token import Comment, Keyword, Name, Number, String, is_token_subtype
from pygments.util import ClassNotFound

from autolab.common.text import plain

MOST_LINES = 2000
MOST_CHARACTERS_IN_A_LINE = 500
_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")
_NOTES = {"new file": "new file", "deleted file": "deleted file", "new mode": "new mode", "Binary files": "binary file"}
_KINDS = {"+": "added", "-": "removed", " ": ""}
_STYLES = [(Keyword, "keyword"), (String, "string"), (Number, "literal"), (Comment, "comment")]
_STYLES += [(Name.Function, "name"), (Name.Class, "name"), (Name.Tag, "name")]


class Line(NamedTuple):
    kind: str
    old: int | None
    new: int | None
    sign: str
    html: str


@dataclass
class File:
    path: str
    notes: list[str] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)

    @property
    def added(self) -> int:
        return sum(line.kind == "added" for line in self.lines)

    @property
    def removed(self) -> int:
        return sum(line.kind == "removed" for line in self.lines)


@dataclass(frozen=True)
class Diff:
    files: list[File]
    is_cut: bool


def read_diff(text: str) -> Diff:
    """Parse a diff made with --no-renames, so that each file has one name."""
    lines = text.split("\n", MOST_LINES)
    sections = re.split(r"^diff --git ", "\n".join(lines[:MOST_LINES]), flags=re.MULTILINE)[1:]
    return Diff(list(map(_file, sections)), is_cut=any(lines[MOST_LINES:]))


def _file(section: str) -> File:
    header, *hunks = re.split(r"^(?=@@ )", section, flags=re.MULTILINE)
    names, *facts = header.split("\n")
    path = plain(names[: len(names) // 2].strip('"').removeprefix("a/"))  # The first half of "a/PATH b/PATH".
    notes = [note for start, note in _NOTES.items() if any(fact.startswith(start) for fact in facts)]
    lexer = _lexer_for(path)
    return File(path, notes, [line for hunk in hunks for line in _hunk(hunk, lexer)])


def read_file(path: str, text: str) -> list[SafeString]:
    """The first lines of a whole file."""
    lines = list(map(_shortened, text.removesuffix("\n").split("\n")[:MOST_LINES]))
    return _highlighted(lines, _lexer_for(path))[: len(lines)]


def _lexer_for(path: str) -> Lexer:
    try:
        lexer: Lexer = get_lexer_for_filename(path, stripnl=False)
    except ClassNotFound:
        lexer = TextLexer(stripnl=False)
    return lexer


def _hunk(hunk: str, lexer: Lexer) -> Iterator[Line]:
    heading, *rest = hunk.split("\n")
    start = _HUNK.match(heading)
    old, new = (int(start[1]), int(start[2])) if start else (0, 0)
    rows = [(line[0], _shortened(line[1:])) for line in rest if line[:1] in _KINDS]
    # Each side is read as a whole, so that a string or a comment can span lines.
    before, after = (iter(_highlighted([text for sign, text in rows if sign != other], lexer)) for other in "+-")
    yield Line("hunk", None, None, "", escape(_shortened(heading)))
    for sign, _ in rows:
        was, now = sign != "+", sign != "-"
        old_html, new_html = next(before, "") if was else "", next(after, "") if now else ""
        yield Line(_KINDS[sign], old if was else None, new if now else None, sign, new_html if now else old_html)
        old, new = old + was, new + now


def _shortened(text: str) -> str:
    return plain(text[:MOST_CHARACTERS_IN_A_LINE]) + "…" * (len(text) > MOST_CHARACTERS_IN_A_LINE)


def _highlighted(texts: list[str], lexer: Lexer) -> list[SafeString]:
    lines = [""]
    for token, text in lexer.get_tokens("\n".join(texts) + "\n"):
        style = next((style for kind, style in _STYLES if is_token_subtype(token, kind)), "")
        for place, piece in enumerate(text.split("\n")):
            if place:
                lines.append("")
            lines[-1] += format_html('<span class="{}">{}</span>', style, piece) if style and piece else escape(piece)
    return list(map(mark_safe, lines))
