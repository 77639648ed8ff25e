"""A person's own pattern for the score, as given to `--metric-regex`."""

import re
from collections.abc import Iterator

from autolab.common.errors import Refused
from autolab.scores.numbers import NUMBER
from autolab.scores.pairs import Span

_EXAMPLE = r"'score: (\S+)'"
_ATOM = r"(?:\\.|\[(?:\\.|[^\]\\])*\]|[^\\()\[])"
_NESTED_QUANTIFIER = re.compile(rf"(?<!\\)\((?:\?:)?{_ATOM}[+*]\??(?:{_ATOM}[?*])*\)[+*](?!\+)")
_VALUE = re.compile(rf"""[\s"']*({NUMBER})(?![.,]?\d)(?:(?<![a-zA-Z])|(?![a-zA-Z]))""")
_NOT_FINITE = re.compile(r"(?i)-?\b(?:nan|inf)\b")
_PLACEHOLDERS = ("0", "0.0", "0.00", "0.000", "0.0000", "0.00000", "0.000000", "0.0e+00")


def check_regex(regex: str) -> None:
    """Refuse a pattern unless it compiles and has exactly one group."""
    try:
        groups = re.compile(regex).groups
    except (re.error, OverflowError, RecursionError) as error:
        raise Refused(f"The metric's regex is not valid: {error}.\nWrite it like {_EXAMPLE}.") from None
    if groups != 1:
        raise Refused(
            f"The metric's regex has {groups} groups, and needs exactly one, around the number.\n"
            f"Write it like {_EXAMPLE}, with (?:...) for any other group."
        )
    if nested := _NESTED_QUANTIFIER.search(regex):
        raise Refused(f"The metric's regex nests quantifiers, in {nested[0]}, which can take for ever. Use one + or *.")


def values_in(line: str, pattern: re.Pattern[str]) -> list[Span]:
    """Where the pattern finds numbers, or would have found one but for a nan or inf in its place."""
    spans = [
        value.span(1) for match in pattern.finditer(line) if match[1] and (value := _VALUE.match(line, *match.span(1)))
    ]
    lowered = line.lower()
    return sorted({*spans, *_non_finite_values(line, pattern)}) if "nan" in lowered or "inf" in lowered else spans


def _non_finite_values(line: str, pattern: re.Pattern[str]) -> Iterator[Span]:
    r"""Find a nan or inf where the pattern expects digits, by trying it with zeros in their place.

    `loss: ([\d.]+)` does not match `loss: nan`, so an earlier value would otherwise become the score.
    """
    originals = [match.span() for match in _NOT_FINITE.finditer(line)]
    for placeholder in _PLACEHOLDERS if originals else ():
        moved, shift = {}, 0
        for start, end in originals:
            moved[start + shift] = (start, end)
            shift += len(placeholder) - (end - start)
        for match in pattern.finditer(_NOT_FINITE.sub(placeholder, line)):
            if match.start(1) in moved:
                yield moved[match.start(1)]
