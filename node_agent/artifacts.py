"""Uploading the files in a run's output folder, smallest first, up to the limits on their number and size."""

import os
import stat
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from autolab.common.client import Client, Rejected, Throttled, Unreachable
from autolab.common.figures import count, size_in_words
from autolab.common.protocol import MAX_ARTIFACT_BYTES, MAX_ARTIFACTS, MAX_PATHS_REPORTED, Assignment
from autolab.common.text import plain
from autolab.node_agent.masking import Masker

CHUNK_BYTES = 32 * 1024
"""Each has a few seconds to be sent, even on a slow link."""
TRIES = 3
NAMES_TOLD = 5


@dataclass
class _Body:
    """A file with its secrets masked, as a request body that has a length and is streamed in chunks."""

    path: Path
    size_bytes: int
    masker: Masker
    sent_bytes: int = 0
    progressed_at: float = 0

    def __len__(self) -> int:
        return self.size_bytes

    def __iter__(self) -> Iterator[bytes]:
        for at in range(0, self.size_bytes, CHUNK_BYTES):
            self.sent_bytes, self.progressed_at = at, time.monotonic()
            yield self.masker.read(self.path, at, CHUNK_BYTES)


class Artifacts:
    def __init__(self, client: Client, assignment: Assignment, folder: Path, masker: Masker) -> None:
        self._client, self._assignment, self._folder, self._masker = client, assignment, folder, masker
        self._unsent: list[_Body] = []
        self._left_out: dict[Path, tuple[int, str]] = {}
        self._reason = f"A run keeps at most {MAX_ARTIFACTS} files and {size_in_words(MAX_ARTIFACT_BYTES)}."
        self._failures = 0
        bytes_left = MAX_ARTIFACT_BYTES
        for size, path in sorted(_regular_files(folder)):
            if (bytes_left := bytes_left - size) >= 0 and len(self._unsent) < MAX_ARTIFACTS:
                self._unsent.append(_Body(path, size, masker))
            else:
                self._left_out[path] = size, f"{self._reason} Name it with --keep."

    @property
    def is_empty(self) -> bool:
        return not (self._unsent or self._left_out)

    @property
    def unsent_bytes(self) -> int:
        return sum(body.size_bytes - body.sent_bytes for body in self._unsent[:])

    @property
    def progressed_at(self) -> float:
        return max((body.progressed_at for body in self._unsent[:1]), default=0)

    def send(self) -> None:
        """Upload the remaining files.

        Raises Unreachable so that the caller retries. From the `TRIES`th such failure on, a file that fails is skipped
        instead, so that one file cannot hold up the rest.
        """
        while self._unsent:
            try:
                self._send(self._unsent[0])
            except Throttled:
                raise  # That is no fault of the file's.
            except (Rejected, Unreachable, OSError) as error:
                self._failures += isinstance(error, Unreachable)
                if isinstance(error, Unreachable) and self._failures < TRIES:
                    raise
                self._left_out[self._unsent[0].path] = self._unsent[0].size_bytes, str(error)
                self._reason = str(error)
            del self._unsent[0]

    def _send(self, body: _Body) -> None:
        params = {"attempt": self._assignment.attempt, "path": self._name(body.path)}
        self._client.request("POST", f"node/runs/{self._assignment.run}/artifacts/", params=params, data=body or b"")

    def _name(self, path: Path) -> str:
        return str(self._masker.within(plain(str(path.relative_to(self._folder)))))

    @property
    def dropped(self) -> list[dict[str, object]]:
        """The largest of the files that are left out, for the run's report."""
        largest = sorted(self._left_out.items(), key=lambda item: -item[1][0])[:MAX_PATHS_REPORTED]
        return [{"path": self._name(path)[:500], "size_bytes": size, "note": note} for path, (size, note) in largest]

    @property
    def postscript(self) -> str:
        """A note for the end of the log that names the files left out. Empty if there are none."""
        names = ", ".join(self._name(path)[:200] for path in list(self._left_out)[:NAMES_TOLD])
        more = ", and more" if len(self._left_out) > NAMES_TOLD else ""
        return names and f"AutoLab did not keep {count(len(self._left_out), 'artifact')}: {names}{more}. {self._reason}"


def _regular_files(folder: Path) -> Iterator[tuple[int, Path]]:
    """The size and path of each readable regular file. A symlink could point at a file that the run may not read."""
    for parent, _, names in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            if os.access(path, os.R_OK) and stat.S_ISREG((info := path.lstat()).st_mode):
                yield info.st_size, path
