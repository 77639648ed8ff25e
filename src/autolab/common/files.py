"""Which files belong in a climb, and who may see or change them."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import translate
from functools import lru_cache
from itertools import takewhile

from autolab.common.errors import Refused
from autolab.common.figures import size_in_words

MAX_FILE_BYTES = 20 * 1024**2
MAX_TREE_BYTES = 200 * 1024**2
MAX_FILES = 20_000
_RESERVED_NAMES = {"", ".", "..", ".git", ".autolab"}
_ADVICE = "Leave it out with --exclude, or name it with --data to keep one copy on each node."


def matches(path: str, globs: Iterable[str]) -> bool:
    """Match as .gitignore does: a glob with no slash matches at any depth, and a folder covers all that is in it."""
    return any(_covers(_compile(glob), path.split("/")) for glob in globs)


def matching(paths: Collection[str], globs: Iterable[str]) -> set[str]:
    """The paths that match. It is quick for many, since it first looks for the text that a glob spells out."""
    found: set[str] = set()
    for glob in globs:
        levels = (level for level in glob.partition("[")[0].split("/") if level != ".")
        text = max((piece for level in levels for piece in re.split(r"[*?]", level)), key=len, default="")
        found.update(path for path in paths if text in path and matches(path, [glob]))
    return found


def may_match_within(folder: str, globs: Iterable[str]) -> bool:
    """Whether some path in a folder could match. `data/test` could in `data`, and `*.csv` could anywhere."""
    parts = folder.split("/")
    for levels in map(_compile, globs):
        fixed = takewhile(lambda pair: pair[0] is not None, zip(levels, parts, strict=False))
        if all(level and level.match(part) for level, part in fixed):
            return True
    return False


@lru_cache(maxsize=1024)
def _compile(glob: str) -> tuple[re.Pattern[str] | None, ...]:
    """One pattern for each level of the path. None stands for any number of levels."""
    levels = [level for level in glob.split("/") if level not in ("", ".")]
    if "/" not in glob.rstrip("/"):
        levels.insert(0, "**")
    return tuple(None if level == "**" else re.compile(translate(level)) for level in levels)


def _covers(levels: Sequence[re.Pattern[str] | None], parts: Sequence[str]) -> bool:
    depths = {0}
    for level in levels:
        if level is None:
            depths = set(range(min(depths), len(parts) + 1))
        else:
            depths = {depth + 1 for depth in depths if depth < len(parts) and level.match(parts[depth])}
        if not depths:
            return False
    return True


def is_within(path: str, folders: Iterable[str]) -> bool:
    return any(path == folder or path.startswith(f"{folder}/") for folder in folders)


def holds_any(folder: str, paths: Iterable[str]) -> bool:
    return any(is_within(path, [folder]) for path in paths)


def is_safe_path(path: str) -> bool:
    """Whether a path stays inside a work tree, and clear of git's and AutoLab's own folders."""
    return "\0" not in path and not any(part.casefold() in _RESERVED_NAMES for part in path.split("/"))


def check_sizes(sizes: Mapping[str, int]) -> None:
    """Refuse a tree that is too large, naming the file or folder that makes it so."""
    largest = max(sizes, key=sizes.__getitem__, default="")
    if largest and sizes[largest] > MAX_FILE_BYTES:
        size, limit = size_in_words(sizes[largest]), size_in_words(MAX_FILE_BYTES)
        raise Refused(f"{largest} is {size}, and the limit for one file is {limit}.\n{_ADVICE}")
    if len(sizes) > MAX_FILES:
        folder, count = _heaviest(dict.fromkeys(sizes, 1))
        raise Refused(f"There are {len(sizes):,} files, {count:,} in {folder}. The limit is {MAX_FILES:,}.\n{_ADVICE}")
    if (total := sum(sizes.values())) > MAX_TREE_BYTES:
        folder, weight = _heaviest(sizes)
        raise Refused(
            f"The files come to {size_in_words(total)}, {size_in_words(weight)} of it in {folder}. "
            f"The limit is {size_in_words(MAX_TREE_BYTES)}.\n{_ADVICE}"
        )


def _heaviest(weights: Mapping[str, int]) -> tuple[str, int]:
    totals = Counter[str]()
    for path, weight in weights.items():
        totals["".join(path.partition("/")[:2])] += weight
    return totals.most_common(1)[0]


@dataclass(frozen=True)
class FileRules:
    """Which files the agent and the tuner may see and change. People may change anything."""

    edit: Sequence[str] = ()
    protect: Sequence[str] = ()
    hide: Sequence[str] = ()
    data: Sequence[str] = ()

    def is_hidden(self, path: str) -> bool:
        return matches(path, self.hide)

    def names_for_a_model(self, paths: Iterable[str]) -> list[str]:
        """The paths, for text that a model may read, with no hidden file's name."""
        return list(dict.fromkeys("a hidden file" if self.is_hidden(path) else path for path in paths))

    def why_locked(self, path: str) -> str:
        """Why a path may not be changed, created or deleted. Empty if it may."""
        if not is_safe_path(path):
            return f"{path!r} is not a path inside the repository"
        if matches(path, self.protect):
            return f"{path} is protected"
        if self.is_hidden(path):
            return f"{path} is hidden"
        if is_within(path, self.data):
            return f"{path} is data that lives on the nodes"
        if self.edit and not matches(path, self.edit):
            return f"{path} is not among the editable files ({', '.join(self.names_for_a_model(self.edit))})"
        return ""
