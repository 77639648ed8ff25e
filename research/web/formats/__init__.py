"""Turning a download into text. This package needs no Django, so that it can run in a process of its own."""

import re
from dataclasses import dataclass

from w3lib.encoding import html_to_unicode

from autolab.common.text import plain

MAX_CHARACTERS = 600_000
_HEADING_OR_FENCE = re.compile(r"^(?:```|#{1,6} +(\S.*))", re.MULTILINE)
Passage = tuple[str, str]
"""A location, such as "Appendix B, p. 14", and the text there."""


@dataclass(frozen=True)
class Document:
    titles: list[str]
    passages: list[Passage]


def document(titles: list[str], passages: list[Passage]) -> Document:
    """Build a Document that is safe to store and show: no control characters, and cut to the size limit."""
    kept, remaining = [], MAX_CHARACTERS
    for spot, text in passages:
        if text := plain(text).strip():
            kept.append(
                (_line(spot, 100), text if len(text) <= remaining else f"{text[:remaining]}\n[The rest was not read.]")
            )
        if (remaining := remaining - len(text)) < 0:
            break
    return Document(list(dict.fromkeys(filter(None, (_line(title, 300) for title in titles)))), kept)


def _line(text: str, characters: int) -> str:
    return " ".join(plain(text).split())[:characters]


def sections(markdown: str) -> list[Passage]:
    starts, is_code = [(0, "")], False
    for found in _HEADING_OR_FENCE.finditer(markdown):
        if found[1] is None:
            is_code = not is_code
        elif not is_code:
            starts.append((found.start(), found[1].strip("#*`¶ ")))
    return split_at(markdown, starts)


def split_at(text: str, starts: list[tuple[int, str]]) -> list[Passage]:
    ends = [start for start, _ in starts[1:]] + [len(text)]
    return [(spot, text[start:end]) for (start, spot), end in zip(starts, ends, strict=True)]


def decoded(content: bytes, content_type: str) -> str:
    """The text as a web browser would decode it."""
    return html_to_unicode(content_type, content)[1]
