"""Recording, through Python's audit events, the files that make a run depend on more than its commit."""

from __future__ import annotations

import os
import sys

from .context import Context, is_inside

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_NOTES = 200
"""The most notes of each kind that one process writes."""
_EVENTS = frozenset(("open", "os.rename"))


def watch(context: Context) -> None:
    watcher = _Watcher(context)

    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _EVENTS:
            try:  # noqa: SIM105 - contextlib is slow to import.
                watcher.see(event, arguments)
            except Exception:  # An error here would surface in the run's own call to open or rename.
                pass

    sys.addaudithook(on_event)


class _Watcher:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._noted: dict[str, set[str]] = {}
        self._copies = tuple(copy + "/" for copy in context.copies)

    def see(self, event: str, arguments: tuple[Any, ...]) -> None:
        file = arguments[1 if event == "os.rename" else 0]
        if isinstance(file, int) or file == self._context.notes:
            return
        if event != "open" or arguments[2] & (os.O_WRONLY | os.O_RDWR):
            self._see_write(os.path.realpath(os.fsdecode(file)))
        elif self._copies or self._context.is_prep:
            self._see_read(os.path.abspath(os.fsdecode(file)))

    def _see_write(self, path: str) -> None:
        if "/__pycache__/" in path or is_inside(path, "/dev", "/proc", "/sys", *self._context.own_folders):
            return
        self._note("wrote_data" if is_inside(path, *self._context.data_folders) else "wrote", path)

    def _see_read(self, path: str) -> None:
        context = self._context
        if "/__pycache__/" in path and path.endswith(".pyc"):
            folder, _, name = path.rpartition("/__pycache__/")
            path = f"{folder}/{name.partition('.')[0]}.py"
        if is_inside(path, context.tree):
            if context.is_prep and path not in self._noted.get("read", ()) and self._is_in_tree(path):
                self._note("read", path, limit=100 * MAX_NOTES)
        elif path.startswith(self._copies) and not is_inside(path, *context.data_folders):
            own = context.in_tree(path)
            if own and self._is_in_tree(own) and ".egg-info/" not in own and not is_inside(path, context.base_prefix):
                self._note("read_copy", path)

    def _is_in_tree(self, path: str) -> bool:
        return os.path.isfile(path) and is_inside(os.path.realpath(path), self._context.tree)

    def _note(self, kind: str, path: str, limit: int = MAX_NOTES) -> None:
        noted = self._noted.setdefault(kind, set())
        if path not in noted and len(noted) < limit:
            noted.add(path)
            self._context.note(kind, path)
