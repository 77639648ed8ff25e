"""Detecting an edit inside other code, and reverting it, line by line."""

import re
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

Lines = Counter[tuple[str, str]]
"""Counts of a diff's lines, keyed by (file header, line). Each line keeps its leading + or -."""

MAX_LINES_COMPARED = 5000
_WHOLE_FILE = ("new file mode", "deleted file mode", "new mode")


class DiffLines(NamedTuple):
    all: Lines
    telling: Lines
    """The lines that identify the edit: those it added, and those it deleted in hunks that added nothing."""


def lines_of(diff: str) -> DiffLines:
    """Parse the output of `git diff --unified=0 --full-index --no-renames`."""
    found = DiffLines(Counter(), Counter())
    for section in re.split(r"^diff --git ", diff, flags=re.MULTILINE)[1:]:
        header, *hunks = re.split(r"^@@ .*\n", section, flags=re.MULTILINE)
        file, *metadata = header.split("\n")
        is_binary = any(line.startswith("Binary files") for line in metadata)
        whole = [line for line in metadata if line.startswith(("index",) if is_binary else _WHOLE_FILE)]
        written = [[line for line in hunk.split("\n") if line[:1] in ("+", "-")] for hunk in hunks]
        telling = [line for lines in written for line in [each for each in lines if each[0] == "+"] or lines]
        # Blank lines and lone brackets appear in many edits, so they count only if the edit has nothing else.
        telling = [line for line in telling if re.search(r"\w", line)] or telling
        found.all.update((file, line) for lines in (whole, *written) for line in lines)
        found.telling.update((file, line) for line in telling or whole)
    return found


class Edit(NamedTuple):
    start: int
    end: int
    lines: Sequence[bytes]


def take_out(
    before: Sequence[bytes], after: Sequence[bytes], now: Sequence[bytes], *, keep_rewritten: bool
) -> list[bytes] | None:
    """Revert the edit from `before` to `after` in `now`. Return None if later edits conflict with it.

    Unlike git's merge, it accepts later edits on neighbouring lines. With `keep_rewritten`, a part of the edit that has
    since been wholly rewritten is left as it is now.
    """
    later = edits_between(after, now)
    edits = list(later)
    for undo in edits_between(after, before):
        if undo in later:
            continue
        clashing = [edit for edit in later if overlap(edit, undo)]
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


def edits_between(old: Sequence[bytes], new: Sequence[bytes]) -> list[Edit]:
    """The edits that turn `old` into `new`.

    Replacing n lines with n lines counts as n one-line edits, because that is how a list of settings is changed.
    """
    edits = []
    for tag, start, end, first, last in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if tag == "replace" and end - start == last - first:
            edits += [Edit(start + step, start + step + 1, [new[first + step]]) for step in range(end - start)]
        elif tag != "equal":
            edits.append(Edit(start, end, list(new[first:last])))
    return edits


def overlap(one: Edit, other: Edit) -> bool:
    """Two insertions at the same place also overlap, because their order is ambiguous."""
    return (one.start < other.end and other.start < one.end) or (one.start, one.end) == (other.start, other.end)
