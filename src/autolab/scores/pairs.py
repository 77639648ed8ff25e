"""Finding `name: value` pairs in a line, in their many formats.

Everything here reads a line's shape, which is the line with every digit replaced by 0. A log repeats a few shapes many
times, so the result for each shape can be cached.
"""

import operator
import re
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from autolab.scores.names import SPLITS, is_prose, is_split
from autolab.scores.numbers import NUMBER

Span = tuple[int, int]


class Role(StrEnum):
    STATED = "a number that is plainly a metric"
    IN_PASSING = "a number in a sentence: read if asked for, and not listed"
    IMPLIED = "a number whose name is put together from its surroundings: at best a near fit"
    LISTED = "a number in a row that may be about one class or model: listed, and at best a near fit"
    APART = "a number whose name counts only in full, such as a row's label with a column's name"
    REMEMBERED = "a best or an earlier value, which is read only if nothing better is ever printed"
    REPEATED = "a remark on a value earlier in the line, unless their names differ in a digit"
    MATCHED = "a number that the person's regex found"
    WORD = "a word, which only a condition can ask for"


class Field(NamedTuple):
    """A name, and where its value is in the line."""

    name: str
    start: int
    end: int
    role: Role = Role.STATED
    name_spans: tuple[Span, ...] = ()
    """Where the name is in the line. Set only if the name has digits, which the shape has lost."""


_WORD = r"(?:(?i:top)\ \d\b|[^\W\d]\w*+(?>(?:[-./@]\w++|'s\b)*))"
_NOT_A_NAME = (
    r"(?!(?i:nan(?:m?s)?|inf|infinity)\b|\w++(?:\.\w++)?\((?:[\[\d-]|nan|inf)|(?:is|was|of)\ (?:[-\d]|(?i:nan|inf)\b))"
)
_NOTE = r"(?:\ ?(?:\((?![\d.,%/\ -]{2,}\))[^()=:,]{1,24}\)|\[[^\W\d][\w/]{0,12}\]|\[%\]))"
_START = r"(?<![\w/@-])(?<!\w\.)"
_WRAPPER = r"(?:[\w.]{0,20}(?i:tensor|array|float|int|decimal)\d{0,3}\(|<tf\.Tensor:[^<>]{0,60}numpy=)"
SEPARATOR = r"""\\?+["'*`]{0,2}+[\ \t]*+(?:[:=]>?|[≈\uff1a]|-{1,2}>|→|\.{3,}+)[*\ \t]*+"""
# What follows a version, a date, a file name, a format such as {loss:6.4f}, a progress bar's percentage or a bound.
_NOT_AN_END = r"(?![\d_]|\.\w|[-:,]\d|-[^\W\d]|[fgedx]\b|[^\W\d]++\d|%\||\ or\ )"
_PAIR = re.compile(
    rf"""
    {_START} (?P<name> {_WORD} (?>(?:\ ++{_NOT_A_NAME}{_WORD})*) (?>{_NOTE}?) )
    (?:
        (?: (?P<separator> {SEPARATOR} | ["'],\ (?=[^\s,()]{{1,40}}+\)) )
          | \ (?:is|was|of(?!\ \d++\ [a-z]))\ | [\ \t]++ )
        (?>(?: [-\d.einf]{{1,30}}+ \ ?(?:-{{0,2}}>(?<=->)|→)\ ? )?)
        (?(separator) ["'$]?+ ) (?>{_WRAPPER}?) (?>(?: (?:(?<=\()|(?(separator)|(?!))) \[{{1,3}}(?={NUMBER}\.?\]) )?)
        (?! \d{{1,3}}+ \ \d{{3}} (?![\d/%]) )
        (?P<number>{NUMBER}) (?: (?<![a-zA-Z]) | (?=m?s\b|\b) ) {_NOT_AN_END}
      | ["']?:\ ?(?P<opens>\{{)
      | =[^\W\d][\w./-]*+(?![(=])
    )?
    | (?P<brace>[{{}}])
    """,
    re.VERBOSE,
)
_CLAUSE_END = re.compile(
    r"""([ =:](?<![Tt]op )(?<!TOP )(?<! of )0++(?>(?:\.0++)?)(?>(?:[,;]| \|)?) (?=[a-zA-Z"'])(?!or |[^()]{0,24}+\)))"""
)
_LABEL = re.compile(rf"(?i)(?<![\w/=-])({'|'.join(sorted(SPLITS))})(?: set)?(?:\]|:| \|)")
_LABEL_WITHIN_CHARS = 80
_MAX_NAME_CHARS = 200
_MAX_DEPTH = 6


def field_at(shape: str, name_spans: tuple[Span, ...], value: Span, role: Role = Role.STATED) -> Field:
    name = join_spans(shape, name_spans)
    return Field(name, *value, role, name_spans if "0" in name else ())


def join_spans(line: str, spans: tuple[Span, ...]) -> str:
    return " ".join([line[start:end] for start, end in spans])


def clauses_of(shape: str) -> list[str]:
    """Split a line after each number that a new name follows. Each part parses alone as it would in the line."""
    if ": {" in shape or ":{" in shape:  # A dict's key is part of the names inside it.
        return [shape]
    parts = _CLAUSE_END.split(shape)
    return [*map(operator.add, parts[::2], parts[1::2]), parts[-1]]


def moved(fields: list[Field], by: int) -> list[Field]:
    return [
        Field(name, start + by, end + by, role, spans and tuple((first + by, last + by) for first, last in spans))
        for name, start, end, role, spans in fields
    ]


def numbers_in(shape: str) -> Iterator[Field]:
    parents: list[tuple[Span, ...]] = [()]  # The keys of the dicts that are open at this point.
    for match in _PAIR.finditer(shape):
        if match.lastgroup == "number":
            start, end = match.span("name")
            if match["name"] == "wandb":  # It starts each of W&B's lines, such as `wandb: +5 ...` for five more rows.
                continue
            if end - start > _MAX_NAME_CHARS:  # Keep only the end of a long sentence.
                start = shape.find(" ", end - _MAX_NAME_CHARS, end) + 1 or start
            yield field_at(shape, (*parents[-1], (start, end)), match.span("number"), _role(match))
        elif match.lastgroup == "opens":
            is_key = shape[match.end("name")] in "\"'" or is_split(match["name"])
            parents.append((*parents[-1], match.span("name"))[-_MAX_DEPTH:] if is_key else parents[-1])
        elif match["brace"] == "{":
            parents.append(parents[-1])
        elif match["brace"] and len(parents) > 1:
            parents.pop()


def _role(match: re.Match[str]) -> Role:
    if match["separator"]:
        return Role.STATED
    counts_something = match["number"].isdigit() and match.end() < len(match.string) and "_" not in match["name"]
    return Role.IN_PASSING if counts_something or is_prose(match["name"]) else Role.STATED


def under_label(shape: str, fields: list[Field]) -> list[Field]:
    """Extra fields for a line with a split's label: in `[val] loss=0.3`, `loss` is also `val loss`."""
    labels = list(_LABEL.finditer(shape, 0, min(fields[-1].start, _LABEL_WITHIN_CHARS))) if fields else []
    if len(labels) != 1:
        return []
    return [
        Field(f"{labels[0][1]} {field.name}", field.start, field.end, Role.IMPLIED)
        for field in fields
        if field.start > labels[0].end() and not field.name_spans
    ]
