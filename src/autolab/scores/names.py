"""Matching printed words to a metric's name. Only a whole name counts: `val loss` is `val_loss`, and not `loss`."""

import re
from collections.abc import Iterable
from enum import IntEnum


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_UNITS = _words("s sec secs seconds ms us µs ns min mins minutes h hours b kb mb gb kib mib gib bytes percent")
_UNITS |= _words("nats bits db")
_STOP_WORDS = _words("a an and are at by for from got has have in is it of on our than the to was were with")
_LINKS = _words("of in for on per than")
"""Words that make a name part of a longer one, as in `change in loss`."""
_NEUTRAL_PREFIXES = (
    (_STOP_WORDS - _LINKS)
    | _UNITS
    | _words("info debug notice warn warning error critical log stdout stderr root main")
    | _words("metric metrics result results summary stats history log_history scores logs values")
    | _words("final current done finished complete completed ended reached achieved saved ok")
)
"""Words that may come before a name without changing which metric it is, as in `final loss`."""
_NOT_CURRENT = _words("best worst lowest highest previous prev old initial baseline target goal expected threshold δ")
"""Words that make the name after them something other than its current value, as in `best loss`."""
SPLITS = _words("train training val valid validation eval evaluation test testing dev holdout")
_QUALIFIERS = (
    SPLITS
    | _LINKS
    | _words("min max minimum maximum avg average mean median std var total sum running moving smoothed ema swa")
    | _words("delta diff change relative weighted macro micro batch teacher student reference ref config args params")
)
"""Words that make a different metric even of an identifier, as in `mean val_loss`."""

_COUNTERS = _words("step steps global_step trainer_global_step iter iteration epoch batch seed")
_MOST_NAMES_OFFERED = 12
_WORD = re.compile(r"[^\W_]+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
_IDENTIFIER = re.compile(r"\w[_/.@-]\w")
_NOTE = re.compile(r"(.+?) ?[(\[]([^()\[\]]*)[)\]]")
_WORD_BEFORE_ANOTHER = re.compile(r"(?<![^ ])([^ ]++)( ++)(?=([^ ]++))")


class Fit(IntEnum):
    """How well printed words match a name. A near match is used only if the name itself is never printed."""

    NONE = 0
    LAST_RESORT = 1
    NEAR = 2
    EXACT = 3


def key_of(name: str) -> str:
    """A normalized name, which is the same for `val_loss`, `Val Loss`, `val/loss` and `valLoss`."""
    return "_".join(_WORD.findall(_CAMEL_HUMP.sub("_", name).casefold())) or name.strip()


def is_split(word: str) -> bool:
    return word.casefold() in SPLITS


def has_grammar(text: str) -> bool:
    return not _STOP_WORDS.isdisjoint(text.casefold().split())


def is_prose(phrase: str) -> bool:
    return " " in phrase and (len(phrase.split()) > 3 or has_grammar(phrase))


def names_in(phrase: str) -> list[str]:
    """The names that the words before a value may stand for, longest first: `Final val loss`, then `val loss`."""
    names, is_under_split = [phrase], False
    for match in _WORD_BEFORE_ANOTHER.finditer(phrase):
        before, gap, word = match[1].casefold(), match[2], match[3]
        if word[0] in "([" or not _NOT_CURRENT.isdisjoint(_WORD.findall(before)):
            break
        is_under_split = is_under_split or before in SPLITS
        if len(gap) > 1 or _IDENTIFIER.search(word):
            starts_name = before.rstrip("_0123456789") not in _QUALIFIERS and not before.endswith("'s")
        else:
            starts_name = _is_neutral_prefix(before) and (is_split(word) or not is_under_split)
        if starts_name:
            names.append(phrase[match.end() :])
    return names


def _is_neutral_prefix(word: str) -> bool:
    return word in _NEUTRAL_PREFIXES or word.endswith(("/s", "/sec", "/it", "/step"))


def fits_of(phrase: str) -> dict[str, Fit]:
    """The key of every name that the phrase matches, with how well it does."""
    fits = {}
    if noted := _NOTE.fullmatch(phrase):
        fits = _fits_without_note(noted[1], key_of(noted[2]))
    elif (tagged := phrase.rpartition("/"))[0] and is_split(tagged[2]):  # TensorBoard's `Loss/val`
        fits = _fits_without_note(tagged[0], key_of(tagged[2]))
    return fits | dict.fromkeys(map(key_of, names_in(phrase)), Fit.EXACT)


def _fits_without_note(phrase: str, note: str) -> dict[str, Fit]:
    keys = [key_of(name) for name in names_in(phrase)]
    if note in SPLITS:
        return {f"{note}_{key}": Fit.EXACT for key in keys}
    is_remark = note in _UNITS or note in ("%", "avg", "average", "mean", "final", "↑", "↓") or "is_better" in note
    return dict.fromkeys(keys, Fit.NEAR) if is_remark else {}


def names_that_fit(metric: str, names: Iterable[str]) -> str:
    """Advice for a metric that is printed only within longer names, as LightGBM prints `valid_1's binary_logloss`."""
    fitting = [name for name in names if f"_{key_of(metric)}_" in f"_{key_of(name)}_"][:_MOST_NAMES_OFFERED]
    if not fitting:
        return ""
    return f"These names fit: {', '.join(fitting)}. Choose one, as with `--metric {key_of(fitting[-1])}`."


def is_counter(name: str) -> bool:
    return key_of(name) in _COUNTERS


def says_nothing(name: str) -> bool:
    """Whether words such as `best` or `to` name no metric, and so may refer to one before them."""
    return set(key_of(name).split("_")) <= _NOT_CURRENT | _QUALIFIERS | _NEUTRAL_PREFIXES
