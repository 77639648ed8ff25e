"""Which files that were written on a node may join an experiment. The rules are the same as for any edit."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from autolab.climbs.models import Climb
from autolab.common.files import holds_any, is_within
from autolab.common.git import Entry


class Sorted(NamedTuple):
    kept: dict[str, Entry | None]
    refusals: dict[str, str]
    """For each other path, why not."""


def sort_files(climb: Climb, tree: str, files: Mapping[str, Sequence[str] | None]) -> Sorted:
    """`files` are changes to `tree`: a mode and a blob for each path, or None to delete it."""
    found, rules = Sorted({}, {}), climb.file_rules
    staying = {*climb.repository.entries(tree)} - {path for path in files if not rules.why_locked(path)}
    for path, entry in files.items():
        if reason := rules.why_locked(path):
            found.refusals[path] = reason
        elif entry and (is_within(path, staying) or holds_any(path, staying)):
            found.refusals[path] = f"A file and a folder would share a name in {path}"
        else:
            found.kept[path] = Entry(entry[0], entry[1]) if entry else None
    return found
