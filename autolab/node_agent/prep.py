"""When a work tree's prep still holds."""

import hashlib
import json
import re
from collections.abc import Mapping

from autolab.common.files import is_within, matches
from autolab.common.git import Entry

# Compiled sources are here because an edit to one does nothing until it is built, and prep may be the build.
_DEPENDENCY_FILES = [
    *("requirements*.txt", "requirements/", "constraints*.txt", "pyproject.toml", "setup.py", "setup.cfg", "Pipfile"),
    *("environment*.y*ml", "*.lock", "package.json", "package-lock.json", "Cargo.toml", "go.mod", "go.sum"),
    *("Makefile", "CMakeLists.txt", "*.c", "*.cc", "*.cpp", "*.cu", "*.cuh", "*.h", "*.hpp", "*.pyx", "*.rs", "*.go"),
]


def prep_key(command: str, entries: Mapping[str, Entry], data: list[str]) -> str:
    """It changes with the command, with a file, folder or module that it names, and with any dependency file."""
    words = {word.removeprefix("./").rstrip("/") for word in re.split(r"""[\s;&|<>()='"]+""", command)} - {""}
    named = words | {word.replace(".", "/") + ending for word in words for ending in ("", ".py")}
    inputs = {
        path: entry.blob
        for path, entry in entries.items()
        if is_within(path, named)
        or path in command
        or path.rpartition("/")[2] in words
        or matches(path, _DEPENDENCY_FILES)
    }
    return hashlib.sha256(json.dumps([command, inputs, data], sort_keys=True).encode()).hexdigest()
