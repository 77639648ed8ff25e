"""What the sandbox kept a run from doing, and the option that allows it.

The kernel does not say. So this reads the errors in the log, and the hook's notes of what Python tried to write.
"""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from autolab.common.figures import some
from autolab.common.protocol import Confinement
from autolab.node_agent.confinement import Places
from autolab.node_agent.confining.policy import Policy

_DENIED = re.compile(r"Permission denied|Read-only file system|Operation not permitted", re.IGNORECASE)
_MISSING = re.compile(r"No such file or directory", re.IGNORECASE)
_PATH = re.compile(r"""['"‘](/[^'"’\n]+)['"’]|(?<![\w./'"‘])(/[^\s:'"]+)""")  # noqa: RUF001
_MOST_LINES = 200


def warnings(log: str, tried_to_write: Iterable[str], places: Places, policy: Policy) -> list[str]:
    denied, missing = list(_paths_on_lines(_DENIED, log)), list(_paths_on_lines(_MISSING, log))
    logins, own = list(filter(os.path.exists, policy.hidden)), _writable(places, policy)

    def login_at(path: Path) -> Path | None:
        return next((login for login in logins if path.is_relative_to(login)), None)

    tried = [path for path in (*denied, *map(Path, tried_to_write)) if not any(map(path.is_relative_to, own))]
    written = [path for path in tried if not login_at(path) and os.access(_folder_of(path), os.W_OK)]
    read = [path for path in (*denied, *missing) if login_at(path) and not any(map(path.is_relative_to, own))]
    read = list(filter(os.path.lexists, [*read, *(path for path in missing if _is_covered(path, places, policy))]))
    return [
        *_advice("writing", written, "--allow-write", [_place_to_allow(path, logins) for path in written]),
        *_advice("reading", read, "--allow-read", read),
    ]


def _is_covered(path: Path, places: Places, policy: Policy) -> bool:
    """Whether it is in the machine's /tmp, over which bubblewrap puts the run's own."""
    shown = [*policy.readable, *policy.writable, *(each.resolve() for each in (*places.writable, *places.read_only))]
    is_in_tmp = policy.sandbox == Confinement.BUBBLEWRAP and Path("/tmp") in path.parents
    return is_in_tmp and not any(map(path.is_relative_to, shown))


def _paths_on_lines(error: re.Pattern[str], log: str) -> Iterator[Path]:
    for line in [line for line in log.splitlines() if error.search(line)][-_MOST_LINES:]:
        # The error is about the last path. An earlier one is the program's own, as in `/bin/sh: 1: cannot create`.
        for quoted, bare in _PATH.findall(line[:2000])[-1:]:
            yield Path(os.path.realpath(quoted or bare))


def _writable(places: Places, policy: Policy) -> list[Path]:
    shared = ["/dev", "/proc", "/sys", *["/tmp"] * (policy.sandbox == Confinement.BUBBLEWRAP)]
    own = (*places.writable, *places.read_only, places.scratch)
    return [*(path.resolve() for path in own), *policy.writable, *map(Path, shared)]


def _folder_of(path: Path) -> Path:
    """The nearest folder that exists. The run could have written there without the sandbox only if its user can."""
    return next(each for each in (path, *path.parents) if os.path.isdir(each))  # noqa: PTH112 - It never raises.


def _place_to_allow(path: Path, logins: list[Path]) -> Path:
    """Its folder, unless that holds a login, as a home does. That is too much, and Landlock cannot allow it whole."""
    folder = _folder_of(path)
    if folder != path and any(login.is_relative_to(folder) for login in logins):
        return folder / path.relative_to(folder).parts[0]
    return folder


def _advice(doing: str, paths: list[Path], flag: str, to_allow: list[Path]) -> Iterator[str]:
    if paths:
        chosen = list(dict.fromkeys(to_allow))[:3]
        options = " ".join(f"{flag} {shlex.quote(str(path))}" for path in chosen)
        absent = [str(path) for path in chosen if not os.path.lexists(path)]
        how = (f"create {some(absent)}, and " if absent else "") + f"add `{options}` to `autolab serve`"
        names = some(list(dict.fromkeys(map(str, paths))))
        yield f"The sandbox kept the run from {doing} {names}. To allow that, {how}."
