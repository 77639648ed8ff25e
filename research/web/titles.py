"""Whether a claimed title is a source's real one.

A similarity score cannot tell "is all you need" from "is not all you need", so the words themselves must agree. What
may differ is how they are written, and whether a subtitle or a site's name comes along.
"""

import html
import re
import unicodedata
from collections.abc import Iterable, Iterator

from rapidfuzz.distance import OSA

MIN_WORDS_OF_A_PART = 4
MAX_PARTS = 8
_DECORATION = re.compile(r"^\s*\[(?:pdf|html|\d{4}\.\d{4,5}(?:v\d+)?)\]|[-|(\[ ]+arxiv(?:\.org|:? ?[\d.v]+)?[)\]]?\s*$")
_TEX_STYLE = re.compile(
    r"\\(?:(?:text|math)[a-z]*|emph|boldsymbol|operatorname|rm|it|bf|sc|tt|cal|[cHuv](?=\{))\b|\\\W"
)
_BREAK = re.compile(r":\s|[?!.]\s|\s[-|·•»/]+\s|--+|[\u2013\u2014]\s|\s?\u2014")
_WORD = re.compile(r"\d+(?:\.\d+)*|[^\W\d_]+|\+")
_SYMBOLS = {"&": " and ", "\u00d7": "x", "\\times": "x", "∞": "infty", "\u2113": "l", "\\ell": "l", "ø": "o", "ł": "l"}
_SAME = {"versus": "vs", "toward": "towards", "infinity": "infty"}
_ARTICLES = ("a", "an", "the")


def is_same_title(claimed: str, real: Iterable[str]) -> bool:
    words = _words(_normalized(claimed))
    return any(_agree(words, form) for title in real for form in _forms(_normalized(title)))


def _normalized(title: str) -> str:
    """Without TeX, markup or accents, and with Greek letters by name."""
    text = re.sub(r"</?[a-z]+>", "", html.unescape(title[:1000]))
    for symbol, word in _SYMBOLS.items():
        text = text.replace(symbol, word)
    text = re.sub(r"[\\${}^]", "", _TEX_STYLE.sub("", text))
    letters = (_letter(sign) for sign in unicodedata.normalize("NFKD", text) if not unicodedata.combining(sign))
    return _DECORATION.sub("", re.sub(r"(?<=\d),(?=\d{3})", "", "".join(letters).casefold()))


def _letter(sign: str) -> str:
    name = unicodedata.name(sign, "")
    return name.split()[-1].replace("LAMDA", "LAMBDA") if name.startswith("GREEK") else sign


def _forms(title: str) -> Iterator[list[str]]:
    """The accepted forms of a title, split at breaks such as ": " or " - ".

    These are the whole title, its beginning up to any break, and any later parts in a row that are long enough to be a
    title.
    """
    parts = [_words(part) for part in _BREAK.split(title, MAX_PARTS)]
    for first in range(len(parts)):
        for last in range(first, len(parts)):
            words = [word for part in parts[first : last + 1] for word in part]
            if first == 0 or len(words) >= MIN_WORDS_OF_A_PART:
                yield words


def _words(text: str) -> list[str]:
    return [_SAME.get(word, word) for word in _WORD.findall(re.sub("['\u2019]", "", text))]


def _agree(claimed: list[str], real: list[str]) -> bool:
    if not claimed or _numbers(claimed) != _numbers(real):
        return False
    if "".join(claimed) == "".join(real):  # "Pre-training" is "Pretraining".
        return True
    # A last "A" is a name, as in "Part A".
    claimed, real = ([word for word in words[:-1] if word not in _ARTICLES] + words[-1:] for words in (claimed, real))
    return len(claimed) == len(real) and all(map(_is_same_word, claimed, real))


def _numbers(words: list[str]) -> list[str]:
    return [word for word in words if word[0].isdigit()]


def _is_same_word(one: str, other: str) -> bool:
    """Allow a plural, a British spelling or one typo in a long word. The start must match, so a negation fails."""
    if min(len(one), len(other)) < 3:
        return one == other
    is_typo = min(len(one), len(other)) >= 7 and one[:4] == other[:4] and OSA.distance(one, other) <= 1
    return is_typo or one.removesuffix("s") == other.removesuffix("s")
