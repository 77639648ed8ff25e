"""BM25 keyword search, in Python so that SQLite and PostgreSQL give the same results."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import TypeVar

import snowballstemmer

Key = TypeVar("Key")

MAX_QUERY_TERMS = 64
MAX_WORD_CHARACTERS = 60
SATURATION = 1.2
LENGTH_WEIGHT = 0.5

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, Japanese and Chinese put no space between words.
_NUMBER = r"\d+\.\d+(?:e[-+]?\d{1,3})?|(?:\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+(?:e[-+]?\d{1,2})?)(?![^\W_])"
_PART = rf"[^\W_{_UNSPACED}]+"
_TOKEN = re.compile(rf"(?P<unspaced>[{_UNSPACED}]+)|(?P<number>{_NUMBER})|{_PART}(?:[-_/'](?!\d+\.\d){_PART})*")
_ACRONYMS = re.compile(r"[b-df-hj-np-tv-xz]{2,}(?:(?<!s)|u)s")  # The stemmer leaves LLMs and GPUs plural.
_ACCENT = re.compile("[\u0300-\u036f]")
_STOP_WORDS = """a about an and are as at be been but by did do does for from had has have he her him his how i in is
    it its me my of on or our s she so that the their them there they this to was we were what when where which who why
    will with would you your"""


def terms(text: str) -> str:
    """A text's stemmed search terms, separated by spaces. Store them beside the text."""
    return " ".join(_terms(text))


def rank(query: str, documents: Mapping[Key, str]) -> dict[Key, float]:
    """The BM25 score of each document that matches, best first. A document is given as its stored terms."""
    wanted = _query_terms(query)
    words = {key: stored.split() for key, stored in documents.items()}
    counts = {key: Counter(word for word in all_words if word in wanted) for key, all_words in words.items()}
    document_counts = Counter(term for found in counts.values() for term in found)
    idf = {term: math.log(1 + (len(words) - n + 0.5) / (n + 0.5)) for term, n in document_counts.items()}
    average_length = sum(map(len, words.values())) / max(1, len(words))

    def score(key: Key) -> float:
        damping = SATURATION * (1 - LENGTH_WEIGHT + LENGTH_WEIGHT * len(words[key]) / average_length)
        return sum(idf[term] * n * (SATURATION + 1) / (n + damping) for term, n in counts[key].items())

    scores = {key: score(key) for key, found in counts.items() if found}
    return dict(sorted(scores.items(), key=lambda item: -item[1]))


def passage(query: str, text: str, characters: int = 200) -> str:
    """The line of a text that best matches the query, or nothing if none does."""
    lines = [line[at : at + characters] for line in text.splitlines() for at in range(0, len(line), characters)]
    return next(iter(rank(query, {line: terms(line) for line in lines})), "").strip()


def _query_terms(query: str) -> set[str]:
    """Words such as "the" count only in a query that has no others."""
    given = list(dict.fromkeys(_terms(query)))
    stop_words = set(_terms(_STOP_WORDS))
    return set(([term for term in given if term not in stop_words] or given)[:MAX_QUERY_TERMS])


def _terms(text: str) -> Iterator[str]:
    folded = _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold()).replace("\u2019", "'")
    for token in _TOKEN.finditer(folded):
        if run := token["unspaced"]:
            yield from (run[at : at + 2] for at in range(max(1, len(run) - 1)))
        elif number := token["number"]:
            yield f"{float(number.replace(',', '')):.15g}"  # So that 3e-4 finds 0.0003.
        else:
            yield from _word_terms(token[0][:MAX_WORD_CHARACTERS])


@lru_cache(maxsize=50_000)
def _word_terms(word: str) -> tuple[str, ...]:
    """A compound is found by its parts and as a whole, so warm-up finds warmup, and val_loss outranks loss."""
    parts = [part for part in re.split("[-_/]", word) if part]
    stemmer = snowballstemmer.stemmer("english")  # It holds state, so threads cannot share one.
    words = [*parts, "".join(parts)] if len(parts) > 1 else parts
    return tuple(stemmer.stemWords([word[:-1] if _ACRONYMS.fullmatch(word) else word for word in words]))
