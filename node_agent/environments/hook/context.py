"""The settings that the node passes to the hook, and the notes file that the hook writes back."""

from __future__ import annotations

import os
import sys

VARIABLE = "AUTOLAB_PYTHON_HOOK"
"""Holds the path of a file with `Context`'s attributes as a Python dict literal, since `json` is slow to import."""
POINTER_FILE = "autolab-context"
"""A file in the run's virtual environment with the same path, for a process that is started without the variable."""
MAX_NOTES_BYTES = 1024**2


def context_path() -> str:
    try:
        if VARIABLE in os.environ:
            return os.environ[VARIABLE]
        with open(os.path.join(sys.prefix, POINTER_FILE), "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""


def is_inside(path: str, *folders: str) -> bool:
    return any(path == folder or path.startswith(folder + "/") for folder in folders)


def take_option(command: list[str], *names: str) -> tuple[str, list[str]]:
    """An option's value, and the command without it."""
    for at, word in enumerate(command):
        name, equals, value = word.partition("=")
        if name in names and (equals or at + 1 < len(command)):
            return value if equals else command[at + 1], command[:at] + command[at + (1 if equals else 2) :]
    return "", command


class Context:
    tree: str
    own_folders: list[str]
    """The tree, and the other places that belong to this run or its commit alone."""
    data_folders: list[str]
    base_prefix: str
    base_version: str
    """The prefix and version of the Python that `serve` was started with."""
    python: str
    """The run's interpreter, which is executed in place of the base's."""
    site: str
    """The site-packages folder of `python`."""
    lower_sites: list[str]
    lower_prefixes: list[str]
    """The site-packages folders and prefixes of the environments below, whose packages `python` sees too."""
    copies: list[str]
    """Other copies of the project on this machine, such as the person's workspace."""
    slots: str
    """The folder that holds every slot's tree."""
    installed: dict[str, list[str]]
    """For each of the project's package names, the folders of the tree that its modules may be in."""
    deleted: list[str]
    """Python files that the commit's history has removed."""
    is_prep: bool
    notes: str
    tracked: str
    """The file for the values that the command logs to trackers."""
    tags: dict[str, str]
    """What a tracker's run is tagged with."""

    def __init__(self, path: str) -> None:
        with open(path, encoding="ascii") as file:
            vars(self).update(eval(file.read(), {}))

    def in_tree(self, path: str) -> str | None:
        """The tree's counterpart of a real path in another copy of the project."""
        if is_inside(path, *self.own_folders) or "-packages/" in path + "/":
            return None
        if is_inside(path, self.slots):
            _, *rest = path[len(self.slots) + 1 :].split("/")
            depth = self.tree[len(self.slots) + 1 :].count("/")
            return os.path.join(self.tree, *rest[depth:]) if rest[depth - 1 : depth] == ["tree"] else None
        if is_inside(path, os.path.dirname(os.__file__)):
            return None
        return next((self.tree + path[len(copy) :] for copy in self.copies if is_inside(path, copy)), None)

    def note(self, *words: str) -> None:
        try:
            notes = os.open(self.notes, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
            try:
                if os.fstat(notes).st_size < MAX_NOTES_BYTES:
                    os.write(notes, os.fsencode("\0".join(words) + "\0\0"))
            finally:
                os.close(notes)
        except OSError:
            pass  # Failing to write a note must not fail the run.
