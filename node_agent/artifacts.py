"""Sending the files that a run left in its output folder: the smallest first, for as long as the limits allow."""

import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from autolab.common.client import Client, Rejected, Unreachable
from autolab.common.figures import count, size_in_words
from autolab.common.protocol import MAX_ARTIFACT_BYTES, MAX_ARTIFACTS, Assignment
from autolab.common.text import plain
from autolab.node_agent.masking import Masker

CHUNK_BYTES = 1024**2
TRIES = 3
NAMES_TOLD = 5


@dataclass(frozen=True)
class _Body:
    """A masked file, as something that can be sent with its length and without being held in memory."""

    path: Path
    size_bytes: int
    masker: Masker

    def __len__(self) -> int:
        return self.size_bytes

    def __iter__(self) -> Iterator[bytes]:
        return (self.masker.read(self.path, at, CHUNK_BYTES) for at in range(0, self.size_bytes, CHUNK_BYTES))


class Artifacts:
    def __init__(self, client: Client, assignment: Assignment, folder: Path, masker: Masker) -> None:
        self._client, self._assignment, self._folder, self._masker = client, assignment, folder, masker
        self._unsent: list[_Body] = []
        self._left_out: list[Path] = []
        self._why = f"A run keeps at most {MAX_ARTIFACTS} files and {size_in_words(MAX_ARTIFACT_BYTES)}."
        self._failures = 0
        room = MAX_ARTIFACT_BYTES
        for size, path in sorted(_plain_files(folder)):
            if (room := room - size) >= 0 and len(self._unsent) < MAX_ARTIFACTS:
                self._unsent.append(_Body(path, size, masker))
            else:
                self._left_out.append(path)

    @property
    def is_empty(self) -> bool:
        return not (self._unsent or self._left_out)

    def send(self) -> None:
        """Raises Unreachable a few times. After that the run's score matters more than its files."""
        while self._unsent:
            try:
                self._send(self._unsent[0])
            except (Rejected, Unreachable, OSError) as error:
                self._failures += isinstance(error, Unreachable)
                if isinstance(error, Unreachable) and self._failures < TRIES:
                    raise
                self._left_out.append(self._unsent[0].path)
                self._why = str(error)
            del self._unsent[0]

    def _send(self, body: _Body) -> None:
        place = {"attempt": self._assignment.attempt, "path": self._name(body.path)}
        self._client.request("POST", f"node/runs/{self._assignment.run}/artifacts/", params=place, data=body or b"")

    def _name(self, path: Path) -> str:
        return str(self._masker.within(plain(str(path.relative_to(self._folder)))))

    @property
    def postscript(self) -> str:
        """For the end of the log."""
        names = ", ".join(self._name(path)[:200] for path in self._left_out[:NAMES_TOLD])
        more = ", and more" if len(self._left_out) > NAMES_TOLD else ""
        return names and f"AutoLab did not keep {count(len(self._left_out), 'artifact')}: {names}{more}. {self._why}"


def _plain_files(folder: Path) -> Iterator[tuple[int, Path]]:
    """A link could lead to something that the run itself was not allowed to read."""
    for parent, _, names in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            if os.access(path, os.R_OK) and stat.S_ISREG((facts := path.lstat()).st_mode):
                yield facts.st_size, path
