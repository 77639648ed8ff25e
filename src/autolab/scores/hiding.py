"""Blanking the values of metrics that no model may see, in whatever form a program printed them."""

import re
from collections.abc import Sequence

from autolab.common.direction import Direction
from autolab.scores.layouts import Layout
from autolab.scores.lines import MAX_LINE_CHARS
from autolab.scores.measurement import Scoring
from autolab.scores.names import fits_of, key_of, says_nothing
from autolab.scores.pairs import Field, Role, join_spans
from autolab.scores.reader import LogReader

BLANK = "[hidden]"
_NUMBER = re.compile(r"(?<!\w)\d*\.?\d+(?:[eE][-+]?\d+)?")
_HEADING = re.compile(r"""\s*["']?([^"':]{1,60})["']?\s*:\s*[{\[]?\s*""")
_PLAIN = (Role.STATED, Role.LISTED, Role.APART)


def is_hidden(name: str, hidden: Sequence[str]) -> bool:
    """Hiding `test_acc` also hides `Test Acc`, `acc/test`, `best_test_acc` and `test_accuracy`."""
    return any(f"_{key_of(each)}" in f"_{key}" for each in hidden for key in (key_of(name), *fits_of(name)))


def hide_values(text: str, hidden: Sequence[str]) -> str:
    """`text` has no control characters. A table's values are found only if its header is in the text too."""
    return "\n".join(map(_Blanker(hidden).blanked, text.split("\n"))) if hidden else text


class _Blanker(LogReader):
    """From a hidden name or value on, every number in a line is blanked, unless it is plainly another metric's."""

    def __init__(self, hidden: Sequence[str]) -> None:
        super().__init__(Scoring(hidden[0], Direction.MINIMIZE))
        names = (r"[\W_]{0,3}".join(map(re.escape, key_of(each).split("_"))) for each in hidden)
        self._hidden, self._name = hidden, re.compile(rf"(?i)(?<![^\W_])(?:{'|'.join(names)})\w*")
        self._seen: list[Field] = []
        self._headings: list[tuple[int, str]] = []
        """The keys above the line, with their indents, as in JSON or YAML."""
        self._awaits_value = False

    def blanked(self, line: str) -> str:
        self._seen, indent = [], len(line) - len(line.lstrip())
        self._read([line] if 0 < len(line) <= MAX_LINE_CHARS else [])
        self._headings = [each for each in self._headings if each[0] < indent or not line.strip()]
        above = " ".join(name for _, name in self._headings)
        self._headings += [(indent, heading[1])] if (heading := _HEADING.fullmatch(line)) else []
        own = {each.start for each in self._seen if is_hidden(f"{above} {each.name}".strip(), self._hidden)}
        plain = (each for each in self._seen if each.role in _PLAIN and not says_nothing(each.name))
        others = {at for each in plain if each.start not in own for at in range(each.start, each.end)}
        named = self._name.search(line)
        is_below = self._awaits_value or is_hidden(above, self._hidden)
        start = min([*own, *([named.end()] if named else []), 0 if is_below else len(line)])
        numbers = [found for found in _NUMBER.finditer(line, start) if found.start() not in others]
        self._awaits_value = bool(named and not numbers)
        for found in reversed(numbers):
            line = line[: found.start()] + BLANK + line[found.end() :]
        return line

    def _record(self, line: str, layout: Layout, fields: list[Field]) -> None:
        super()._record(line, layout, fields)
        numbers = (each for each in fields if each.end and each.role is not Role.WORD)
        self._seen = [each._replace(name=join_spans(line, each.name_spans) or each.name) for each in numbers]
