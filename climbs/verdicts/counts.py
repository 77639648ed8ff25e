"""Telling a count, which is exact, from a measurement that was rounded for printing."""

import re

from autolab.scores.numbers import NUMBER, value_of

_NUMBER_AND_UNIT = re.compile(rf"(?<![\d.])({NUMBER}) ?(%|[^\W\d]*)")
_DIGITS_ONLY = re.compile(r"[^.:a-zA-Z]+")
"""Matches a number with no fraction, exponent or clock time."""
_ROUNDED_UNIT = re.compile(
    r"%|percent|pct|[kmgtb]|[kmgt]i?b|[nuµμm]?s|(?:nano|micro|milli)?sec(?:ond)?s?|min(?:ute)?s?|h|hours?", re.I
)
"""Percentages, multiples such as k or MB, and times. A whole number of any of these has been rounded."""


def is_count(score: float, resolution: float, line: str) -> bool:
    """Whether the score was printed as a whole number, such as 61 or 1,234, but not 61.0, 61% or 61 ms.

    `line` is where it was printed. If the score cannot be found there, its resolution decides.
    """
    if resolution != 1 or score != round(score):
        return False
    printed = [(number, unit) for number, unit in _NUMBER_AND_UNIT.findall(line) if value_of(number) == score]
    return not printed or any(
        _DIGITS_ONLY.fullmatch(number) and not _ROUNDED_UNIT.fullmatch(unit) for number, unit in printed
    )
