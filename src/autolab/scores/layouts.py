"""Where a line's names and values are, cached for each shape of line (the line with its digits replaced by 0)."""

import re
from typing import NamedTuple, TypeVar

from autolab.scores.asides import Label, heading_of, without_asides
from autolab.scores.measurement import Scoring
from autolab.scores.names import is_split, key_of
from autolab.scores.pairs import Field, Role, clauses_of, moved, numbers_in, under_label
from autolab.scores.rows import Row, row_of
from autolab.scores.source import LineKind, kind_of_line
from autolab.scores.steps import Counter, counters_in
from autolab.scores.words import WordFinder

Value = TypeVar("Value")

_FULL_READING_CHARS = 2_000_000
_SAMPLED_ONE_IN = 50
_MAX_KEPT_CHARS = 500_000
_OVERHEAD_CHARS = 32
_ZEROS = bytes.maketrans(b"123456789", b"000000000")
_HAS_CONTENT = re.compile(r"[^\W_]")
_COMMENT = re.compile(r"[ \t]*+# (?!.*#$)")


class Layout(NamedTuple):
    look: LineKind
    is_blank: bool
    """Whether the line is empty, or only a rule or a border."""
    row: Row | None
    fields: list[Field]
    style: int
    """Equal for lines with the same names, which probably come from one print statement."""
    heading: Label | None = None
    counters: tuple[Counter, ...] = ()


def shapes_of(lines: list[str]) -> list[str]:
    """The lines with every digit turned to 0."""
    return "\n".join(lines).encode().translate(_ZEROS).decode().split("\n") if lines else []


class _BoundedCache(dict[str, Value]):
    """A cache that is cleared when the total length of its keys passes a limit."""

    _kept_chars = 0

    def keep(self, key: str, value: Value) -> Value:
        self._kept_chars += len(key) + _OVERHEAD_CHARS
        if self._kept_chars > _MAX_KEPT_CHARS:
            self.clear()
            self._kept_chars = len(key)
        self[key] = value
        return value


class Layouts(_BoundedCache[Layout]):
    """A cache from a line's shape to its layout, which is computed on a miss.

    A miss is slow. So if a log keeps printing new shapes, text that names neither the score nor a condition is only
    sampled.
    """

    def __init__(self, scoring: Scoring) -> None:
        exact_names = [condition.name for condition in scoring.conditions if not condition.is_noisy]
        names = [condition.name for condition in scoring.conditions] + ([] if scoring.regex else [scoring.metric])
        self._word_finder = WordFinder(exact_names) if exact_names else None
        self._word_keywords = _keywords(exact_names)
        self._keywords = _keywords(names)
        self._clauses = _BoundedCache[list[Field]]()
        self._budget_chars: float = _FULL_READING_CHARS

    def __missing__(self, shape: str) -> Layout:
        look = kind_of_line(shape)
        if (is_blank := not _HAS_CONTENT.search(shape)) or _COMMENT.match(shape):
            return self.keep(shape, Layout(look, is_blank, None, [], 0))
        fields, is_complete = self.fields_of(shape.rstrip())
        style = hash(tuple([field.name for field in fields]))
        layout = Layout(look, False, row_of(shape), fields, style, heading_of(shape), counters_in(shape))
        return self.keep(shape, layout) if is_complete else layout

    def fields_of(self, shape: str) -> tuple[list[Field], bool]:
        """The fields, and whether all of the line was read."""
        fields, start, is_complete = [], 0, True
        for clause in clauses_of(shape):
            if (found := self._clauses.get(clause)) is None and (found := self._read_clause(clause)) is None:
                is_complete = False
            elif found:
                fields += moved(found, start)
            start += len(clause)
        numbers = fields
        fields, asides = without_asides(shape, numbers)
        bests = under_label(shape, [field for field in asides if field.role is Role.REMEMBERED])
        fields = fields + under_label(shape, fields) + asides + [each._replace(role=Role.REMEMBERED) for each in bests]
        if self._word_finder and _mentions(shape, self._word_keywords):
            fields += self._word_finder.words_in(shape, numbers)
        return fields, is_complete

    def _read_clause(self, clause: str) -> list[Field] | None:
        is_wanted = _mentions(clause, self._keywords)
        if not is_wanted and not self._can_afford(len(clause) + _OVERHEAD_CHARS):
            return None
        fields = [field for field in numbers_in(clause) if is_wanted or field.role is not Role.IN_PASSING]
        return self._clauses.keep(clause, fields)

    def _can_afford(self, chars: int) -> bool:
        can_afford = self._budget_chars > 0
        self._budget_chars += -chars if can_afford else chars / (_SAMPLED_ONE_IN - 1)
        return can_afford


def _mentions(text: str, keywords: list[str]) -> bool:
    return any(map(text.casefold().__contains__, keywords))


def _keywords(names: list[str]) -> list[str]:
    """For each name, a word that is always printed beside its value, for a quick substring test.

    A split such as `val` is avoided, since it may be in an earlier label, as in `[val] loss=0.3`.
    """
    spellings = [shapes_of(key_of(name).split("_")) for name in names]
    return [max(words, key=lambda word: (not is_split(word), len(word))) for words in spellings]
