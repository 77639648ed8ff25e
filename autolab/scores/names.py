"""When printed words are a metric's name. Only a whole name counts: `val loss` is `val_loss`, and is not `loss`."""

import re
from enum import IntEnum


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_UNITS = _words("s sec secs seconds ms us µs ns min mins minutes h hours b kb mb gb kib mib gib bytes percent")
_GRAMMAR = _words("a an and are at by for from got has have in is it of on our than the to was were with")
_LEAD_INS = (
    _GRAMMAR
    | _UNITS
    | _words("info debug notice warn warning error critical log stdout stderr root main")
    | _words("metric metrics result results summary stats history log_history scores logs values")
    | _words("final current done finished complete completed ended reached achieved saved ok")
)
"""Words that may stand before any name without making it another one."""
_RIVALS = _words("best worst lowest highest previous prev old initial baseline target goal expected threshold")
"""Words that make whatever follows them in a phrase another quantity than the current one."""
_SPLITS = _words("train training val valid validation eval evaluation test testing dev holdout")
_QUALIFIERS = (
    _SPLITS
    | _words("min max minimum maximum avg average mean median std var total sum running moving smoothed ema swa")
    | _words("delta diff change relative weighted macro micro batch teacher student reference ref config args params")
)
"""Words that make another name even of an identifier, as in `mean val_loss`."""

_WORD = re.compile(r"[^\W_]+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
_IDENTIFIER = re.compile(r"\w[_/.@-]\w")
_RATE = re.compile(r"\w+/(?:s|sec|it|step)")
_NOTE = re.compile(r"(.+?) ?[(\[]([^()\[\]]*)[)\]]")
_SPACED_WORD = re.compile(r"( *)([^ ]+)")


class Fit(IntEnum):
    """How well printed words fit a name. A near fit is used only where the name itself is never printed."""

    NONE = 0
    NEAR = 1
    EXACT = 2


def key_of(name: str) -> str:
    """One spelling for `val_loss`, `Val Loss`, `val/loss` and `valLoss`."""
    return "_".join(_WORD.findall(_CAMEL_HUMP.sub("_", name).casefold())) or name.strip()


def same_name(a: str, b: str) -> bool:
    return key_of(a) == key_of(b)


def is_split(word: str) -> bool:
    return word.casefold() in _SPLITS


def is_prose(phrase: str) -> bool:
    words = phrase.casefold().split()
    return len(words) > 3 or not _GRAMMAR.isdisjoint(words)


def names_in(phrase: str) -> list[str]:
    """The names that the words before a value may stand for, longest first: `Final val loss`, then `val loss`."""
    words = _SPACED_WORD.findall(phrase)
    names = [phrase]
    for index in range(1, len(words)):
        before, (gap, word) = words[index - 1][1].casefold(), words[index]
        if not _RIVALS.isdisjoint(_WORD.findall(before)) or word[0] in "([":
            break
        stands_alone = len(gap) > 1 or _IDENTIFIER.search(word)
        if before in _LEAD_INS or _RATE.fullmatch(before) or (stands_alone and not _qualifies(before)):
            names.append(" ".join(word for _, word in words[index:]))
    return names


def _qualifies(word: str) -> bool:
    return word.removesuffix("'s").rstrip("_0123456789") in _QUALIFIERS


def fits_of(phrase: str) -> dict[str, Fit]:
    """The key of every name that the phrase fits."""
    fits = {}
    if noted := _NOTE.fullmatch(phrase):
        fits = _fits_without_note(noted[1], key_of(noted[2]))
    return fits | dict.fromkeys(map(key_of, names_in(phrase)), Fit.EXACT)


def _fits_without_note(phrase: str, note: str) -> dict[str, Fit]:
    keys = [key_of(name) for name in names_in(phrase)]
    if note in _SPLITS:
        return {f"{note}_{key}": Fit.EXACT for key in keys}
    is_remark = note in _UNITS or note in ("%", "avg", "average", "mean", "final", "↑", "↓") or "is_better" in note
    return dict.fromkeys(keys, Fit.NEAR) if is_remark else {}
