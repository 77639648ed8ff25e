"""Bounding the disk space of a run's log, by freeing the part that has been read and will never be uploaded.

The file keeps its length and its offsets: the freed part becomes a hole. Only Linux can make one. Elsewhere, and on a
file system without holes, the log stays whole.
"""

import ctypes
import sys
from functools import cached_property
from pathlib import Path

from autolab.common.home import write_private
from autolab.common.protocol import MAX_LOG_BYTES

KEPT_HEAD_BYTES = MAX_LOG_BYTES
KEPT_TAIL_BYTES = 8 * 1024**2
FREED_AT_ONCE_BYTES = 16 * 1024**2
_KEEP_SIZE_AND_PUNCH_HOLE = 0b11  # From linux/falloc.h.


def _punch_hole(path: Path, start: int, end: int) -> bool:
    if sys.platform != "linux":
        return False
    with path.open("r+b") as file:
        span = ctypes.c_int64(start), ctypes.c_int64(end - start)
        return bool(ctypes.CDLL(None).fallocate(file.fileno(), _KEEP_SIZE_AND_PUNCH_HOLE, *span) == 0)


class LogTrimmer:
    """Trims one command's part of the log. It tells the supervisor how far it has read, in the file `progress`."""

    def __init__(self, log: Path, progress: Path) -> None:
        self._log, self._progress = log, progress
        self._freed_to = KEPT_HEAD_BYTES

    @cached_property
    def _can_trim(self) -> bool:
        return _punch_hole(self._log, 2**40, 2**40 + 1)

    def is_due(self, start: int, read_to: int) -> bool:
        """Record the progress, and say whether `trim` would now free enough to be worth it."""
        if self._log.stat().st_size <= KEPT_HEAD_BYTES or not self._can_trim:
            return False
        write_private(self._progress, str(read_to))
        return read_to - KEPT_TAIL_BYTES - max(self._freed_to, start) >= FREED_AT_ONCE_BYTES

    def trim(self, start: int, read_to: int) -> None:
        first, self._freed_to = max(self._freed_to, start), read_to - KEPT_TAIL_BYTES
        _punch_hole(self._log, first, self._freed_to)
