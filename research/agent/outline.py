"""Choosing the files that a step's first prompt shows, so that the model need not fetch them before it can start."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from autolab.climbs.models import Climb
from autolab.climbs.tuning.text import decode
from autolab.common.files import matches
from autolab.common.git import SYMLINK, Entry

MAX_FILES_SHOWN = 40
MAX_FILES_OPENED = 2 * MAX_FILES_SHOWN
_DESCRIPTION = re.compile(r"(?:readme|task|problem|spec|rules|program|instructions)\.(?:md|rst|txt)|readme|task", re.I)
_CODE = re.compile(r"\.(?:py|ya?ml|toml|sh|c|h|cpp|cu|rs)$")
_NOT_SOURCE = re.compile(
    r"(?:^|/)(?:\.|licen[cs]e|copying|id_[a-z0-9]+$)"
    r"|\.(?:[ct]sv|jsonl|dat|in|out|ans|log|lock|ipynb|svg|png|jpe?g|gif|pdf|np[yz]|pt|pkl|bin|gz|zip|env|pem|key)$",
    re.I,
)
"""Data, and files that may hold a secret. They are shown only if something names them."""


@dataclass(frozen=True)
class Outline:
    listing: str
    contents: dict[str, str]
    """Whole files, by path. Those that may be edited come first."""
    openings: dict[str, str] = field(default_factory=dict)
    """The first lines of important files that are too long, by a label that says so."""


def outline_of(climb: Climb, entries: Mapping[str, Entry], listing: str, characters: int, about: str) -> Outline:
    """As many files as fit, the most useful first. `about` is text that may name some."""
    named = _named(entries, f"{climb.run_command} {climb.eval_command} {climb.objective} {about}")
    rules, descriptions = climb.file_rules, descriptions_in(entries)
    wanted = {path for path in entries if path in named or _is_chosen_for_editing(climb, path)}

    def usefulness(path: str) -> tuple[object, ...]:
        is_locked = bool(rules.why_locked(path))
        return is_locked, path not in named, path not in wanted, path.count("/"), not _CODE.search(path), path

    # Part of the budget is held back for the task's description, which editable files could otherwise crowd out.
    described = files_of(climb, entries, descriptions, characters // 5, in_part=descriptions)
    paths = sorted((path for path in entries if path in wanted or not _NOT_SOURCE.search(path)), key=usefulness)
    paths = [path for path in paths if path not in descriptions]
    used = sum(map(len, [*described.contents.values(), *described.openings.values()]))
    editable = [path for path in paths if path in wanted and not rules.why_locked(path)]
    rest = files_of(climb, entries, paths, characters - used, in_part=editable[:1])
    # The order does not depend on `about`, so that the prompts of a climb's coders begin alike and can be cached.
    shown = sorted(
        (described.contents | rest.contents).items(),
        key=lambda file: (bool(rules.why_locked(file[0])), file[0] in descriptions, file[0]),
    )
    return Outline(listing, dict(shown), rest.openings | described.openings)


def descriptions_in(entries: Iterable[str]) -> list[str]:
    """The files in which a project usually describes its task."""
    return sorted(filter(_DESCRIPTION.fullmatch, entries))


def files_of(
    climb: Climb, entries: Mapping[str, Entry], paths: Iterable[str], characters: int, in_part: Iterable[str] = ()
) -> Outline:
    """The text files among `paths` that fit, taken in order. One of `in_part` that does not fit has its opening."""
    outline, opened, may_be_cut = Outline("", {}), 0, set(in_part)
    for path in paths:
        entry = entries[path]
        if len(outline.contents) == MAX_FILES_SHOWN or opened == MAX_FILES_OPENED:
            break
        if entry.mode == SYMLINK or not entry.size or (entry.size > characters and path not in may_be_cut):
            continue
        text, opened = decode(climb.repository.read_blob(entry.blob)), opened + 1
        if "\0" in text:
            continue
        if entry.size <= characters:
            outline.contents[path], characters = text, characters - entry.size
        elif opening := text[: characters // 2].rpartition("\n")[0]:
            shown, lines = opening.count("\n") + 1, text.removesuffix("\n").count("\n") + 1
            outline.openings[f"{path}, only the first {shown} of {lines} lines"] = opening
            characters -= len(opening)
    return outline


def _named(paths: Iterable[str], text: str) -> set[str]:
    words = {word.rstrip(".").removeprefix("./") for word in re.findall(r"[\w./-]+", text)}
    return {path for path in paths if path in words or ("." in (name := PurePosixPath(path).name) and name in words)}


def _is_chosen_for_editing(climb: Climb, path: str) -> bool:
    """Whether `--edit` covers the file. Data counts only if `--edit` names it exactly, and not through a folder."""
    return path in climb.edit or (matches(path, climb.edit) and not _NOT_SOURCE.search(path))
