"""Detecting a full disk. Unlike other failures it is not a bug, and it ends once space is freed."""

import shutil

from django.conf import settings
from django.db import DatabaseError

from autolab.common.git import GitFailed

FULL = "The server's disk is full. Free some space, and work resumes by itself."
FULL_BELOW_BYTES = 1024**2
_FULL_DISK_MESSAGES = ("No space left on device", "Disk quota exceeded", "database or disk is full")


def free_bytes() -> int:
    return shutil.disk_usage(settings.DATA_DIR).free


def is_full() -> bool:
    return settings.DATA_DIR.exists() and free_bytes() < FULL_BELOW_BYTES


def is_full_disk_error(error: BaseException) -> bool:
    """Whether a full disk caused the error. Git and SQLite do not always say so, so free space is checked too."""
    if isinstance(error, OSError | DatabaseError | GitFailed):
        return any(message in str(error) for message in _FULL_DISK_MESSAGES) or is_full()
    return error.__cause__ is not None and is_full_disk_error(error.__cause__)
