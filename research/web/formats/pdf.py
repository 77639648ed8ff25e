"""A PDF's title and its text by page, with sections where it has an outline."""

import re
from collections import defaultdict
from itertools import groupby
from typing import Any

import pypdfium2

from autolab.research.web.formats import Document, Passage, document, split_at

MAX_PAGES = 500
TITLE_IS_WITHIN = 1500


def read_pdf(content: bytes) -> Document:
    pdf = pypdfium2.PdfDocument(content)
    headings, section, passages = _headings(pdf), "", []
    for index in range(min(len(pdf), MAX_PAGES)):
        text = _tidy(pdf[index].get_textpage().get_text_range())
        passages += [(_location(name, index), part) for name, part in _by_section(text, section, headings[index])]
        section = headings[index][-1] if headings[index] else section
    if len(pdf) > MAX_PAGES:
        passages.append(("", "[The rest was not read.]"))
    return document([_largest_text(pdf[0].get_textpage()), pdf.get_metadata_value("Title")], passages)


def _tidy(text: str) -> str:
    """Remove end-of-line hyphens, which PDFium gives as U+FFFE or U+0002."""
    return re.sub("[\ufffe\x02]", "", text).replace("\r\n", "\n")


def _location(section: str, index: int) -> str:
    return f"{section[:80]}, p. {index + 1}" if section else f"p. {index + 1}"


def _headings(pdf: Any) -> dict[int, list[str]]:
    headings = defaultdict(list)
    for bookmark in pdf.get_toc(max_depth=2):
        if (place := bookmark.get_dest()) and (title := " ".join(bookmark.get_title().split())):
            headings[place.get_index()].append(title)
    return headings


def _by_section(text: str, carried_over: str, headings: list[str]) -> list[Passage]:
    """Where a heading cannot be found on its page, no section is named, since a wrong one would mislead."""
    starts = [(0, carried_over)]
    for heading in headings:
        letters = r"\s*".join(map(re.escape, heading.replace(" ", "")[:100]))
        line = re.compile(rf"^(?:(?:Appendix )?[A-Z\d][\d.]*:? +)?{letters}[ .]*$", re.MULTILINE | re.IGNORECASE)
        found = line.search(text, starts[-1][0])
        if found is None:
            return [("", text)]
        starts.append((found.start(), heading))
    return split_at(text, starts)


def _largest_text(page: Any) -> str:
    """Guess the title as the largest text, since most papers have none in their metadata.

    Rotated text is ignored: it is a preprint server's stamp in the margin.
    """
    characters = []
    for index in range(min(page.count_chars(), TITLE_IS_WITHIN)):
        _, bottom, _, top = page.get_charbox(index, loose=True)
        is_horizontal = abs(pypdfium2.raw.FPDFText_GetCharAngle(page, index)) < 0.5
        characters.append((page.get_text_range(index, 1), (top - bottom) * is_horizontal))
    words = [list(word) for is_gap, word in groupby(characters, lambda pair: pair[0].isspace()) if not is_gap]
    sized = [("".join(letter for letter, _ in word), max(height for _, height in word)) for word in words]
    largest = max((height for word, height in sized if len(word) > 2), default=0)
    # Small capitals are about four fifths as high, and authors' names less than that.
    runs = groupby(sized, lambda pair: pair[1] >= 0.79 * largest)
    title = max((list(run) for is_large, run in runs if is_large), key=lambda run: max(h for _, h in run), default=[])
    return _tidy(" ".join(word for word, _ in title[:30]))
