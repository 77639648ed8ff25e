"""Recognising one edit inside other code, and taking it out again, line by line."""

import re
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

Lines = Counter[tuple[str, str]]
"""Lines of a diff with their sign, each under the heading of its file."""

_WHOLE_FILE = ("new file mode", "deleted file mode", "new mode")


class DiffLines(NamedTuple):
    all: Lines
    telling: Lines
    """Those by which the edit can be recognised: what it wrote, and what it deleted without writing anything there."""


def lines_of(diff: str) -> DiffLines:
    """Of the output of `git diff --unified=0 --full-index --no-renames`."""
    found = DiffLines(Counter(), Counter())
    for section in re.split(r"^diff --git ", diff, flags=re.MULTILINE)[1:]:
        header, *hunks = re.split(r"^@@ .*\n", section, flags=re.MULTILINE)
        file, *facts = header.split("\n")
        is_binary = any(fact.startswith("Binary files") for fact in facts)
        whole = [fact for fact in facts if fact.startswith(("index",) if is_binary else _WHOLE_FILE)]
        written = [[line for line in hunk.split("\n") if line[:1] in ("+", "-")] for hunk in hunks]
        telling = [line for lines in written for line in [each for each in lines if each[0] == "+"] or lines]
        # Blank lines and brackets are in any edit, so they count only where there is nothing else.
        telling = [line for line in telling if re.search(r"\w", line)] or telling
        found.all.update((file, line) for lines in (whole, *written) for line in lines)
        found.telling.update((file, line) for line in telling or whole)
    return found


class _Edit(NamedTuple):
    start: int
    end: int
    lines: Sequence[bytes]


def take_out(
    before: Sequence[bytes], after: Sequence[bytes], now: Sequence[bytes], *, keep_rewritten: bool
) -> list[bytes] | None:
    """`now` without the edit from `before` to `after`, or None if later edits are entangled with it.

    Unlike git's merge, it accepts later edits on neighbouring lines. With `keep_rewritten`, a part of the edit that has
    since been wholly rewritten is left as it is now.
    """
    later = _edits(after, now)
    edits = list(later)
    for undo in _edits(after, before):
        if undo in later:
            continue
        clashing = [edit for edit in later if _overlap(edit, undo)]
        rewritten = sum(max(0, min(edit.end, undo.end) - max(edit.start, undo.start)) for edit in clashing)
        if not clashing:
            edits.append(undo)
        elif not (keep_rewritten and rewritten == undo.end - undo.start):
            return None
    result, done = list[bytes](), 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        result += [*after[done : edit.start], *edit.lines]
        done = edit.end
    return [*result, *after[done:]]


def _edits(old: Sequence[bytes], new: Sequence[bytes]) -> list[_Edit]:
    """Where as many lines came as went, each is an edit of its own: a list of settings is edited that way."""
    edits = []
    for tag, start, end, first, last in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if tag == "replace" and end - start == last - first:
            edits += [_Edit(start + step, start + step + 1, [new[first + step]]) for step in range(end - start)]
        elif tag != "equal":
            edits.append(_Edit(start, end, list(new[first:last])))
    return edits


def _overlap(one: _Edit, other: _Edit) -> bool:
    """Two insertions at one place clash too, since nothing says which goes first."""
    return (one.start < other.end and other.start < one.end) or (one.start, one.end) == (other.start, other.end)
