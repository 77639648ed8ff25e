"""Finding a condition's value where it is a word, as in `verify=ok` and `verify FAILED at row 3`."""

import re
from collections.abc import Iterable

from autolab.scores.names import key_of
from autolab.scores.numbers import is_number
from autolab.scores.pairs import SEPARATOR, Field, Role, field_at

_OUTCOME = r"(?:ok|pass(?:ed)?|fail(?:ed|ure)?|error|mismatch|true|false|bad|wrong|incorrect|invalid|not\ ok)\b"
_WORD = r"""[^\s"',;|{}()\[\]<>=:]{0,60}[^\s"',;|{}()\[\]<>=:.!*]"""


class WordFinder:
    """Finds word values whatever comes before the name: `matmul verify=FAIL` is a failure that must not be missed."""

    def __init__(self, names: Iterable[str]) -> None:
        spellings = (re.escape(re.sub("[1-9]", "0", key_of(name))).replace("_", r"[-_/.@\ ]?") for name in names)
        self._pattern = re.compile(
            rf"""
            (?<![\w/@-]) (?<!\w\.) (?>(?: (?<![^\W\d]\ ) (?P<opens_clause>) )?) (?P<name>{"|".join(spellings)})
            (?: {SEPARATOR}\\?["']? | [\ \t]*+[|│][\ \t]*+(?=\w++[\ \t]*+[|│])
              | [\ \t]++(?:is\ )? (?={_OUTCOME}|(?(opens_clause)\w++[\ \t]*+$|(?!))) )
            (?P<word>{_WORD})
            """,
            re.VERBOSE | re.IGNORECASE,
        )

    def words_in(self, shape: str, numbers: list[Field]) -> list[Field]:
        starts = {number.start for number in numbers}
        return [
            field_at(shape, (match.span("name"),), match.span("word"), Role.WORD)
            for match in self._pattern.finditer(shape)
            if not is_number(match["word"])
            and starts.isdisjoint(range(match.start("word"), match.end() + _wrapper_chars(match)))
        ]


def _wrapper_chars(match: re.Match[str]) -> int:
    """How far past the word its number may start, as in `tensor([3])`."""
    return 3 if match.string.startswith("(", match.end()) else 0
