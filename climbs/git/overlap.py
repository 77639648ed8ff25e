"""How much of one change another change rewrites, when both were made to the same code."""

import re
from collections.abc import Iterator, Sequence
from itertools import product, starmap

from autolab.climbs.git.edits import MAX_LINES_COMPARED, Edit, edits_between, overlap
from autolab.climbs.git.repository import Draft, Repository

LINES_IN_A_REWRITE = 5


def share_rewritten(repository: Repository, ancestor: Draft, change: Draft, by: Draft) -> float:
    """The share of the lines that `change` edits which `by` edits too, from 0 to 1. Indentation is ignored."""
    counts = [_count(*versions) for versions in _versions(repository, ancestor, change, by)]
    return sum(rewritten for rewritten, _ in counts) / max(1, sum(edited for _, edited in counts))


def _versions(repository: Repository, *drafts: Draft) -> Iterator[list[bytes]]:
    """Each command, and each file that the second draft changes, as every draft has it."""
    yield [draft.run_command.encode() for draft in drafts]
    yield [draft.prep_command.encode() for draft in drafts]
    for path in repository.changed_paths(drafts[0].tree, drafts[1].tree):
        yield [repository.read_file(draft.tree, path) or b"" for draft in drafts]


def _count(ancestor: bytes, change: bytes, by: bytes) -> tuple[int, int]:
    if b"\0" in ancestor + change:
        return int(by != ancestor), 1
    old, ours, theirs = ([line.strip() for line in text.splitlines()] for text in (ancestor, change, by))
    if max(map(len, (old, ours, theirs))) > MAX_LINES_COMPARED:
        return 0, max(len(old), len(ours))
    return lines_rewritten(old, ours, theirs)


def lines_rewritten(old: Sequence[bytes], change: Sequence[bytes], by: Sequence[bytes]) -> tuple[int, int]:
    """How many of the lines that `change` edits are rewritten by `by`, and how many it edits in all."""
    edits, others = edits_between(old, change), edits_between(old, by)
    replaced = sum(other.end - other.start for other in others)
    edited = sum(map(_size, edits))
    if replaced >= max(LINES_IN_A_REWRITE, len(old) / 2) or (by and not old):
        return edited, edited  # It rewrote most of the file, or wrote the same new one.
    return sum(_rewritten(old, edit, others) for edit in edits), edited


def _size(edit: Edit) -> int:
    return max(edit.end - edit.start, len(edit.lines))


def _rewritten(old: Sequence[bytes], edit: Edit, others: Sequence[Edit]) -> int:
    """The others must replace most of the lines that the edit replaces, and count for no more lines than they have."""
    if edit in others:
        return _size(edit)
    clashing = [other for other in others if _clash(old, edit, other)]
    covered = sum(min(edit.end, other.end) - max(edit.start, other.start) for other in clashing)
    return min(_size(edit), sum(map(_size, clashing))) if 2 * covered >= edit.end - edit.start else 0


def _clash(old: Sequence[bytes], edit: Edit, other: Edit) -> bool:
    """Two insertions at one place do not clash, and nor do edits to different words of one line."""
    if not overlap(edit, other) or edit.start == edit.end == other.start == other.end:
        return False
    if all(each.end - each.start == len(each.lines) == 1 for each in (edit, other)):
        line, ours, theirs = (_words(text) for text in (old[edit.start], edit.lines[0], other.lines[0]))
        return any(starmap(overlap, product(edits_between(line, ours), edits_between(line, theirs))))
    return True


def _words(line: bytes) -> list[bytes]:
    """A line that is too long to compare word by word counts as one word."""
    words = re.findall(rb"[-\w.]+|\S", line)
    return words if len(words) <= MAX_LINES_COMPARED else [line]
