"""Telling a full disk from other failures, since it is nobody's bug and passes once there is room."""

import shutil

from django.conf import settings
from django.db import DatabaseError

from autolab.common.git import GitFailed

FULL = "The server's disk is full. Make room on it, and work goes on by itself."
FULL_BELOW_BYTES = 1024**2
_SIGNS = ("No space left on device", "Disk quota exceeded", "database or disk is full")


def free_bytes() -> int:
    return shutil.disk_usage(settings.DATA_DIR).free


def is_full() -> bool:
    return settings.DATA_DIR.exists() and free_bytes() < FULL_BELOW_BYTES


def is_to_blame_for(error: BaseException) -> bool:
    """Git and SQLite do not always say why a write failed."""
    if isinstance(error, OSError | DatabaseError | GitFailed):
        return any(sign in str(error) for sign in _SIGNS) or is_full()
    return error.__cause__ is not None and is_to_blame_for(error.__cause__)
