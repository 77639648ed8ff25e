"""Values that repeat a metric's name and are not its current value, as in `x=0.81 (delta: x=+0.03)`.

These "asides" are changes, bests, earlier values, targets and the like. The functions here read a line's shape: the
line with every digit replaced by 0.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from autolab.scores.names import key_of, names_in
from autolab.scores.pairs import Field, Role, Span

_COMPARED_WITH = r"(?:over|vs\.?|versus|since|(?:compared|relative)\ (?:to|with))"
_CHANGES = rf"""
    [Δ∆]|deltas?|diffs?|differences?|changes?
    |(?:improvements?|gains?|increase|decrease|drop|regression)(?=[\ _]{_COMPARED_WITH}[\ _])
"""
_TARGETS = r"targets?|goals?|thresholds?|expected|required|limits?|budget"
_OTHER_VALUES = (
    r"best|worst|lowest|highest|previous(?:ly)?|prev\.?|prior|old|initial|baseline|parent|reference|record|sota"
)
_IF_SIGNED = r"improvements?|improved|gains?|increase|decrease|drop|vs\.?|versus|compared|since"
_IF_REPEATED = r"last|was|before|from|ref|peak|min|max|mean|avg|average|median|std|stdev|ema|smoothed"
_FILLER = r"""
    so|far|yet|ever|overall|seen|known|values?|scores?|metrics?|results?|model|checkpoint|ckpt|program|solution|trial
    |epoch|step|iter|iteration|round|run|generation|vs\.?|from|since|over|to|at|in|of|with|the|last|previous|prev|best
    |versus|compared|relative|baseline|parent|was|val|valid|validation|eval|test|train|\#?0+|\([^()]{0,30}\)
"""
_LABEL = re.compile(
    rf"""
    (?<![^\W_]) (?=∆|[^\W\d_]) (?<![/.@-]) (?<!new[\ _]) (?<!no\ ) (?<!saved\ ) (?<!saving\ ) (?<!is_)
    (?P<word> (?P<change>{_CHANGES}) | (?P<target>{_TARGETS}) | (?P<other>{_OTHER_VALUES})
            | (?P<if_signed>{_IF_SIGNED}) | {_IF_REPEATED} )
    (?: (?<=∆) | (?![^\W_]) ) (?>(?: [\ _-] (?:{_FILLER}) (?![^\W_]) (?![_/]\w+\ ?[:=]\ ?[-+\d]) ){{0,6}})
    (?P<colon> ["']?\ ?(?: : | ->| →| (?<=\ )[-\u2013\u2014|](?=\ ) | =(?=\ ?\w*[{{(\[]) ) )?
    """,
    re.IGNORECASE | re.VERBOSE,
)
_LIST_START = re.compile(
    r"""(?i)[ \t]*+(?:\w{0,20}[({\[])?["']?(?!(?:true|false|none|null|yes|no|nan|inf)\b)"""
    r"""[^\W\d][\w/@. -]{0,60}["']?[ :=]++["']?(?:[-+\u2212.]?\d|nan|inf|[\w.]+\()"""
)
_OPENS_A_GROUP = re.compile(r" ?\w{0,20}[({\[]")
_NEXT_LABEL = re.compile(
    r"(?<=[\d%s,;|)] )[^\W\d][\w ]{0,24}: ++(?=[^\W\d][\w/ ]{0,40}[:=])|\b(?:current|now|got|actual)\b"
)
_ENDS_AS_A_CHANGE = re.compile(
    rf"(?i)(?:%| ?pp| ?pts?)?,? [(\[]?(?:{_COMPARED_WITH}|from) "
    r"(?:the )?(?:base(?:line)?|prev\w*|last|best|parent)\b\D*+"
)
_BRACKET = re.compile(r"[()\[\]{}]")
_HEADING_END = re.compile(r" *+\{? *+")


class Label(NamedTuple):
    word: str
    may_stand_in: bool
    """Whether a value with this label can be the score if no other is printed. A best can, and a target cannot."""


def heading_of(shape: str) -> Label | None:
    """The label of a line such as `Best so far:`, which applies to the indented lines below it."""
    if not shape.rstrip(" {").endswith(":"):
        return None
    ending = (found for found in _LABEL.finditer(shape) if _HEADING_END.fullmatch(shape, found.end()))
    return next((_label(found) for found in ending if found["change"] or found["target"] or found["other"]), None)


def set_apart(field: Field, label: Label) -> list[Field]:
    """Rename a field after its label, so that `best: x=0.9` gives `best x`. A best also stays as a fallback for `x`."""
    if field.role in (Role.WORD, Role.APART, Role.REMEMBERED):
        return [field]
    renamed = [] if field.name_spans else [field._replace(name=f"{label.word} {field.name}", role=Role.APART)]
    return renamed + [field._replace(role=Role.REMEMBERED)] * label.may_stand_in


def without_asides(shape: str, fields: list[Field]) -> tuple[list[Field], list[Field]]:
    """Split a line's fields into current values and asides, which get a new name or role."""
    if fields and _is_closing_change(shape, fields[-1]):
        kept, asides = _without_labelled(shape, fields[:-1])
        return kept, asides + set_apart(fields[-1], Label("delta", may_stand_in=True))
    return _without_labelled(shape, fields)


def _is_closing_change(shape: str, field: Field) -> bool:
    """Match `x: +0.03 vs baseline`. It may be a signed score, so it is read if `x` is never printed otherwise."""
    return shape.startswith(("+", "-", "\u2212"), field.start) and bool(_ENDS_AS_A_CHANGE.fullmatch(shape, field.end))


def _without_labelled(shape: str, fields: list[Field]) -> tuple[list[Field], list[Field]]:
    labels = list(_LABEL.finditer(shape, 0, fields[-1].start)) if fields else []
    if not labels and not any(mark in shape for mark in "([+"):
        return fields, []
    keys = [_key(field.name) for field in fields]
    if not labels and len(set(keys)) == len(keys):
        return fields, []
    line = _Line(shape, fields, keys)
    current, asides = dict(enumerate(fields)), list[Field]()
    for found in labels:
        for at in line.under(found):
            if at in current and (found["change"] or found["target"] or found["other"] or line.is_signed(at)):
                asides += set_apart(current.pop(at), _label(found))
            elif at in current:
                current[at] = fields[at]._replace(role=Role.REPEATED)
    for at in current:
        earlier = line.earlier[at]
        if earlier in current and earlier is not None and line.is_remark(at, earlier):
            current[at] = fields[at]._replace(role=Role.REPEATED)
    kept = [field for field in current.values() if field.role is not Role.REPEATED]
    return kept, asides + [field for field in current.values() if field.role is Role.REPEATED and field.name_spans]


@lru_cache(maxsize=1024)
def _key(phrase: str) -> str:
    return key_of(names_in(phrase)[-1])


def _label(found: re.Match[str]) -> Label:
    return Label("delta" if found["word"] in "Δ∆δ" else found["word"], bool(found["other"]))


class _Line:
    def __init__(self, shape: str, fields: list[Field], keys: list[str]) -> None:
        self.shape, self.fields, self.keys = shape, fields, keys
        self.starts = [field.start for field in fields]
        self.groups = list(_groups(shape))
        first: dict[str, int] = {}
        self.earlier = [None if first.setdefault(key, at) == at else first[key] for at, key in enumerate(keys)]
        """For each field, the index of the first earlier field with the same name, or None."""

    def is_signed(self, at: int) -> bool:
        return self.shape[self.fields[at].start] in "+-\u2212"

    def is_remark(self, at: int, earlier: int) -> bool:
        """Whether a repeated name only comments on the earlier value: in brackets after it, or with a new plus sign."""
        start, before = self.fields[at].start, self.fields[earlier].start
        if self.shape[start] == "+" and not self.is_signed(earlier):
            return True
        opens = self._group_at(start)[0]
        return opens > before and self.shape[opens] != "{" and not self.shape.startswith("[00:", opens)

    def under(self, label: re.Match[str]) -> Iterator[int]:
        """The indexes of the fields that a label applies to."""
        opens, _ = self._group_at(label.start())
        is_strong = label["change"] or label["target"] or label["other"]
        opens_group = opens >= 0 and label.start() == opens + 1 and self.shape[opens] != "{"
        seen, end = set[str](), self._end_of(label)
        covered = range(bisect_left(self.starts, label.end()), bisect_left(self.starts, end))
        # `best: x=0.9` starts a list, while `best: 0.9, x=0.8` and `best: True, x=0.8` do not.
        starts_list = _LIST_START.match(self.shape, label.end()) is not None
        has_colon = label["colon"] and starts_list
        is_phrase = not label["colon"] and (label.end() > label.end("word") or label["word"] == "∆")
        gives_changes = (label["change"] or label["if_signed"]) and self._are_signed(covered)
        for at in covered:
            if self.keys[at] in seen and not self.fields[at].name_spans:
                return
            seen.add(self.keys[at])
            is_next = at == covered[0] and not label["colon"] and starts_list
            if is_strong and (has_colon or (is_phrase and (opens_group or (is_next and label["word"] == "∆")))):
                yield at
            elif label["colon"] and not has_colon:
                return
            elif (gives_changes and self.is_signed(at)) or (self.earlier[at] is not None and (has_colon or is_next)):
                yield at

    def _are_signed(self, covered: range) -> bool:
        """Whether these look like changes: one has a plus sign or repeats a name. A minus may be a negative score."""
        return any(self.shape[self.fields[at].start] == "+" or self.earlier[at] is not None for at in covered)

    def _end_of(self, label: re.Match[str]) -> int:
        if group := _OPENS_A_GROUP.match(self.shape, label.end()):
            return self._group_at(group.end())[1]
        opens, end = self._group_at(label.start())
        first = self.fields[bisect_left(self.starts, label.end())].end
        if following := _NEXT_LABEL.search(self.shape, first, end):
            end = following.start()
        starts_line = self.fields[0].start >= label.start() and "|" not in self.shape[: label.start()]
        if opens < 0 and not starts_line:
            end = min([end, *(at for mark in ";|" if (at := self.shape.find(mark, first)) >= 0)])
        return end

    def _group_at(self, at: int) -> Span:
        """The innermost brackets around an offset, or the whole line."""
        return next(((start, end) for start, end in self.groups if start < at <= end), (-1, len(self.shape)))


def _groups(shape: str) -> Iterator[Span]:
    opened = []
    for bracket in _BRACKET.finditer(shape):
        if bracket[0] in "([{":
            opened.append(bracket.start())
        elif opened:
            yield opened.pop(), bracket.start()
