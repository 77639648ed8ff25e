"""Finding where a shell command sends its output."""

import contextlib
import shlex
from itertools import pairwise


def files_written_by(command: str) -> list[str]:
    """The files that it names after `>` or `&>`, in order. One that it appends to may hold an earlier run's score."""
    words = shlex.shlex(command, posix=True, punctuation_chars=True)
    words.whitespace_split = True
    with contextlib.suppress(ValueError):
        names = (name for operator, name in pairwise(words) if operator in (">", "&>", ">|"))
        return list(dict.fromkeys(name for name in names if not name.startswith(("/", "$"))))
    return []
