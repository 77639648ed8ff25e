"""Following a run's log file: sending it to the server by byte offset, and reading the score from it."""

import contextlib
import pickle
import re
import time
from pathlib import Path
from typing import Self

from autolab import __version__
from autolab.common.client import Client, Unreachable
from autolab.common.direction import Direction
from autolab.common.errors import Refused
from autolab.common.figures import size_in_words
from autolab.common.protocol import LOG_CHUNK_BYTES, LOG_END_BYTES, MAX_LOG_BYTES, Assignment
from autolab.common.text import as_displayed
from autolab.node_agent.masking import Masker
from autolab.node_agent.trackers import TrackerFollower
from autolab.scores.measurement import Scoring
from autolab.scores.reader import LogReader
from autolab.scores.stop_line import StopLine

TAIL_BYTES = 4 * 1024**2
POSTSCRIPT_BYTES = 2048
HEAD_BYTES = MAX_LOG_BYTES - TAIL_BYTES - 2 * POSTSCRIPT_BYTES
SMALLEST_PIECE_BYTES, FIRST_PIECE_BYTES = 4 * 1024, 32 * 1024
PIECE_S = 2
# Lines that build tools and PyTorch print after the real error, such as `make: *** [all] Error 1`.
_AFTER_THE_ERROR = re.compile(
    r"g?make(\[\d+\])?: \*\*\* \[|\d+ (warnings? and \d+ )?errors? (generated|detected)|collect2: "
    r"|error: (could not compile|aborting due)|For more information about (this|an) error"
    r"|(\[rank\d+\]: ?)?(CUDA kernel errors might be|Search for `cudaError)"
)
# torchrun follows a worker's error with this line, a traceback of its own and a table.
_WORKER_FAILED = re.compile(r"torch.distributed.elastic.multiprocessing.api.*?(failed \(exitcode: -?\d+\))")


def next_piece_bytes(piece_bytes: int, sent_bytes: int, took_s: float) -> int:
    """Aim for pieces that take `PIECE_S` each. They grow with care, since the first bytes of a link are often quick."""
    if took_s <= PIECE_S and sent_bytes < piece_bytes:
        return piece_bytes  # A short piece says little about the link.
    fitting = int(sent_bytes * PIECE_S / max(took_s, 1e-6))
    return max(SMALLEST_PIECE_BYTES, min(fitting, 4 * piece_bytes, LOG_CHUNK_BYTES))


def _read(path: Path, offset: int, size: int) -> bytes:
    with path.open("rb") as log:
        log.seek(offset)
        return log.read(size)


class Uploader:
    """Uploads a log as it is written, up to `HEAD_BYTES`. Of a longer log, only the tail follows, after the run."""

    def __init__(self, client: Client, assignment: Assignment, path: Path, masker: Masker) -> None:
        self._client, self._assignment, self._path, self._masker = client, assignment, path, masker
        self._sent, self._piece_bytes = 0, FIRST_PIECE_BYTES
        self.progressed_at = time.monotonic()

    @property
    def unsent_bytes(self) -> int:
        try:
            return max(0, min(self._path.stat().st_size, HEAD_BYTES + TAIL_BYTES) - self._sent)
        except FileNotFoundError:
            return 0

    def end(self) -> str:
        """The last lines of the log, which say how the run ended."""
        with contextlib.suppress(OSError):
            start = max(0, self._path.stat().st_size - LOG_END_BYTES)
            text = self._masker.read(self._path, start, LOG_END_BYTES).decode(errors="replace").replace("\0", "")
            return (text.partition("\n")[2] or text) if start else text
        return ""

    def send_head(self, *, is_growing: bool = True) -> None:
        while size := max(0, min(self._piece_bytes, HEAD_BYTES - self._sent)):
            if not (chunk := self._masker.read(self._path, self._sent, size, is_growing=is_growing)):
                return
            self._send(chunk)

    def send_all(self, postscript: str = "") -> None:
        self.send_head(is_growing=False)
        size = self._path.stat().st_size
        head, skipped = min(size, HEAD_BYTES), max(0, size - HEAD_BYTES - TAIL_BYTES)
        notice = f"\n[AutoLab left out {size_in_words(skipped)} of this log here.]\n".encode() if skipped else b""
        tail = notice + self._masker.read(self._path, head + skipped, TAIL_BYTES)
        tail += self._masker.mask(f"\n[{postscript}]\n".encode())[:POSTSCRIPT_BYTES] if postscript else b""
        while chunk := tail[self._sent - head :][: self._piece_bytes]:
            self._send(chunk)
            self.send_head(is_growing=False)  # In case the server has less than we thought.

    def ping(self) -> None:
        self._send(b"")

    def _send(self, chunk: bytes) -> None:
        position = {"attempt": self._assignment.attempt, "offset": self._sent}
        route = f"node/runs/{self._assignment.run}/log/"
        started = time.monotonic()
        try:
            self._sent = self._client.json("POST", route, params=position, data=chunk, timeout_s=30)["offset"]
        except Unreachable:
            self._piece_bytes = max(SMALLEST_PIECE_BYTES, min(FIRST_PIECE_BYTES, self._piece_bytes // 2))
            raise
        self.progressed_at = time.monotonic()
        self._piece_bytes = next_piece_bytes(self._piece_bytes, len(chunk), self.progressed_at - started)


class ScoreFollower:
    """Feeds all of one command's output to the score reader, including any that is too long to upload."""

    def __init__(self, assignment: Assignment, path: Path, trackers: TrackerFollower | None = None) -> None:
        how = assignment.metric, assignment.direction, assignment.pick, assignment.metric_regex, assignment.require
        self.scoring, self._trackers = Scoring.of(*how), trackers
        self.reader = LogReader(self.scoring)
        self._path, self._read_bytes, self._assignment = path, 0, assignment

    def save(self, checkpoint: Path) -> None:
        """Save what has been read, so that a restarted daemon does not need that part of the log again."""
        state = pickle.dumps((self.reader, self._trackers, self._read_bytes))
        checkpoint.parent.mkdir(parents=True, exist_ok=True)
        checkpoint.with_suffix(".draft").write_bytes(f"{__version__}\n".encode() + state)
        checkpoint.with_suffix(".draft").replace(checkpoint)

    def restored(self, checkpoint: Path) -> Self:
        if checkpoint.exists():
            version, _, state = checkpoint.read_bytes().partition(b"\n")
            if version.decode() != __version__:
                raise Refused("AutoLab was upgraded while it read a long log, whose start is no longer on disk")
            self.reader, self._trackers, self._read_bytes = pickle.loads(state)
        return self

    @property
    def read_bytes(self) -> int:
        return self._read_bytes

    def why_stop(self, elapsed_s: float) -> str:
        """Where the run is, if its curve has passed its stop line."""
        assignment = self._assignment
        line = StopLine(**assignment.stop_line) if assignment.stop_line else None
        if not (line and (curve := self.reader.steps.curve(line.counter))):
            return ""
        return line.why_stop(curve, elapsed_s, Direction(assignment.direction), best_counts=assignment.pick == "best")

    def read_trackers(self, began_at: float, *, has_ended: bool = False) -> None:
        if self._trackers:
            self.reader.track(self._trackers.new_values(began_at, has_ended=has_ended))

    def read_chunk(self, start: int | None, end: int | None = None) -> int:
        """Read the next chunk of what lies between these offsets, and return its size."""
        if start is None:
            return 0
        offset = start + self._read_bytes
        chunk = _read(self._path, offset, LOG_CHUNK_BYTES if end is None else min(LOG_CHUNK_BYTES, end - offset))
        self.reader.feed(chunk)
        self._read_bytes += len(chunk)
        return len(chunk)


def last_output(path: Path, start: int) -> str:
    offset = max(start, path.stat().st_size - LOG_END_BYTES)
    return as_displayed(_read(path, offset, LOG_END_BYTES).decode(errors="replace"))


def both_ends(path: Path) -> str:
    """A log's first and last megabyte."""
    end = max(LOG_CHUNK_BYTES, path.stat().st_size - LOG_CHUNK_BYTES)
    return (_read(path, 0, LOG_CHUNK_BYTES) + _read(path, end, LOG_CHUNK_BYTES)).decode(errors="replace")


def error_line(path: Path, start: int) -> str:
    """The line that most likely says why a command failed."""
    lines = [line.strip() for line in last_output(path, start).splitlines()]
    lines = [line for line in lines if any(character.isalpha() for character in line)]
    for at, line in reversed(list(enumerate(lines))):
        if failed := _WORKER_FAILED.search(line):
            return _last_error(lines[:at]) or f"a worker of torchrun {failed[1]}"
    return _last_error(lines) or (lines or [""])[-1][:300]


def _last_error(lines: list[str]) -> str:
    errors = [line for line in lines[-20:] if "error" in line.lower() or "exception" in line.lower()]
    causes = [line for line in errors if not _AFTER_THE_ERROR.match(line)]
    return (causes or errors or [""])[-1][:300]
