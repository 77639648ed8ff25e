"""Search results and documents, as the model reads them."""

import textwrap
from collections.abc import Iterator, Sequence

from autolab.memory.search import rank, terms
from autolab.research.web.formats import Passage
from autolab.research.web.hits import Hit

PIECE_CHARACTERS = 1200


def listing(hits: Sequence[Hit], characters: int) -> str:
    return "\n\n".join(_entry(hit, characters // len(hits)) for hit in hits)


def _entry(hit: Hit, characters: int) -> str:
    facts = [
        ", ".join(hit.authors[:3]) + (" and others" if len(hit.authors) > 3 else ""),
        hit.year,
        f"cited {hit.citations} times" if hit.citations else "",
        "RETRACTED" if hit.is_retracted else "",
    ]
    label, text = ("Abstract", hit.abstract) if hit.abstract else ("Excerpt", hit.snippet)
    about = f"{label}: {textwrap.shorten(text, max(characters, 100), placeholder=' …')}" if text else ""
    return "\n".join(filter(None, [hit.title, hit.link.url, "; ".join(filter(None, facts)), about]))


def parts(passages: Sequence[Passage], characters: int) -> list[list[Passage]]:
    """The text in parts of at most that size."""
    found: list[list[Passage]] = [[]]
    remaining = characters
    for spot, text in _pieces(passages, min(PIECE_CHARACTERS, characters)):
        if len(text) > remaining:
            found.append([])
            remaining = characters
        found[-1].append((spot, text))
        remaining -= len(text)
    return found


def _pieces(passages: Sequence[Passage], characters: int) -> Iterator[Passage]:
    for spot, text in passages:
        start, text = 0, f"{text}\n"
        while start < len(text):
            end = start + characters
            if end < len(text):
                breaks = (
                    text.rfind(mark, start + characters // 2, end) + len(mark) for mark in (".\n", ". ", "\n", " ")
                )
                end = next((at for at in breaks if at > start + characters // 2), end)
            yield spot, text[start:end]
            start = end


def labelled_text(part: Sequence[Passage]) -> str:
    """Join passages into one text, with a label such as [p. 3] wherever the location changes."""
    before = ["", *(spot for spot, _ in part)]
    return "".join(
        f"\n[{spot}]\n{text}" if spot and spot != last else text
        for (spot, text), last in zip(part, before, strict=False)
    ).strip()


def matching(query: str, whole: Sequence[Sequence[Passage]], characters: int) -> str:
    """The pieces that best match some words, each with the number of its part."""
    pieces = [(number, spot, text) for number, part in enumerate(whole, 1) for spot, text in part]
    best = list(rank(query, {at: terms(text) for at, (_, _, text) in enumerate(pieces)}))
    shown = (pieces[at] for at in sorted(best[: max(1, characters // PIECE_CHARACTERS)]))
    return "\n\n".join(f"[{f'{spot}, ' if spot else ''}part {number}]\n{text.strip()}" for number, spot, text in shown)
