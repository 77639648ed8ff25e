"""Finding a quotation in a source's text, whatever its line breaks, hyphens, ligatures and quotation marks."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

from rapidfuzz import fuzz

MIN_LETTERS = 20
NEAR_SCORE = 70
# Numbers keep their sign and point, and comparisons count, since these change what a sentence claims.
_TOKEN = re.compile(r"(?:(?<![^\s(=])-)?\d+(?:\.\d+)*|[^\W\d_]+|[<>≤≥%]")


def _tokens(text: str) -> list[str]:
    text = unicodedata.normalize("NFKD", text.replace("\u2212", "-")).casefold()
    return _TOKEN.findall(re.sub(r"(?<=\d),(?=\d{3})|[\u0300-\u036f]", "", text))


def is_long_enough(quote: str) -> bool:
    return len("".join(_tokens(quote))) >= MIN_LETTERS


def find_quote(quote: str, passages: Sequence[Sequence[str]]) -> str | None:
    """Where the quotation begins, or None. It must match whole words: "possible" is not in "impossible"."""
    by_passage = [_marked(_tokens(text)) for _, text in passages]
    tokens = [token for tokens in by_passage for token in tokens]
    wanted, text, edges = "".join(_marked(_tokens(quote))), "".join(tokens), {0, *accumulate(map(len, tokens))}
    start = text.find(wanted) if wanted else -1
    while start >= 0 and not {start, start + len(wanted)} <= edges:
        start = text.find(wanted, start + 1)
    ends = list(accumulate(sum(map(len, tokens)) for tokens in by_passage))
    return passages[bisect_right(ends, start)][0] if start >= 0 else None


def _marked(tokens: list[str]) -> list[str]:
    """End each number with ";", so that "1 25" does not match "12 5" once they are joined."""
    return [f"{token};" if token[-1].isdigit() else token for token in tokens]


def nearest(quote: str, passages: Sequence[Sequence[str]]) -> str:
    """The source's text that is closest to the quotation, or "" if none is close."""
    text = " ".join(" ".join(text for _, text in passages).split())
    found = fuzz.partial_ratio_alignment(quote, text, score_cutoff=NEAR_SCORE)
    return text[max(0, found.dest_start - 40) : found.dest_end + 40] if found else ""
