"""Following what one command logs to its trackers: the file that the hook writes, and TensorBoard's event files."""

import contextlib
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from autolab.node_agent.run_files import CLOCK_SLACK_S, files_under, is_new
from autolab.scores.event_files import EventFile
from autolab.scores.tracked import Logged, values_in

SEARCH_EVERY_S = 3
_EVENT_FILE = ".tfevents."
_CHUNK_BYTES = 1024**2


class TrackerFollower:
    def __init__(self, hook_files: Path, folders: Sequence[Path]) -> None:
        """Event files that the hook does not see, such as TensorFlow's, are looked for under `folders`."""
        self._hook_files, self._folders = hook_files, folders
        self._offset, self._search_at = 0, time.time() + SEARCH_EVERY_S
        self._event_files: dict[Path, EventFile] = {}

    def new_values(self, began_at: float, *, has_ended: bool = False) -> Iterator[Logged]:
        if has_ended or time.time() >= self._search_at:
            self._search(began_at)
        with contextlib.suppress(FileNotFoundError), (self._hook_files / "tracked").open("rb") as file:
            file.seek(self._offset)
            while lines := b"".join(line for line in file.readlines(_CHUNK_BYTES) if line.endswith(b"\n")):
                self._offset = file.seek(self._offset + len(lines))
                yield from values_in(lines)
        for event_file in self._event_files.values():
            with contextlib.suppress(OSError):
                yield from event_file.new_values()

    def _search(self, began_at: float) -> None:
        """A file's name starts with its time. One that the hook has copied is read from the copy."""
        copies = self._hook_files / "events"
        found = (path.resolve() for folder in self._folders for path in files_under(folder, _EVENT_FILE))
        others = [path for path in found if is_new(path, began_at) and not Path(f"{copies}{path.parent}").exists()]
        for path in sorted([*files_under(copies, _EVENT_FILE), *others], key=lambda path: path.name):
            self._event_files.setdefault(path, EventFile(path, began_at - CLOCK_SLACK_S if path in others else 0))
        self._search_at = time.time() + SEARCH_EVERY_S
