"""Keeping room on the node's disk. Data is never deleted: it may have taken hours to fetch."""

import shutil
import time
from collections.abc import Collection
from pathlib import Path

from autolab.common.figures import size_in_words

FULL_BYTES = 1024**2
UNUSED_FOR_S = 7 * 24 * 3600


def free_bytes(folder: Path) -> int:
    return shutil.disk_usage(folder).free


def shortage(folder: Path, needed_bytes: int) -> str:
    """What is wrong, if there is less room than that."""
    free = free_bytes(folder)
    if free >= needed_bytes:
        return ""
    wanted = f"Free some, or lower `serve --min-free` from {size_in_words(needed_bytes)}."
    return f"The disk of {folder} has only {size_in_words(free)} left. {wanted}"


def clear_away(root: Path, in_use: Collection[Path], *, unused_for_s: float = UNUSED_FOR_S) -> None:
    """Delete the work trees that have not been used for this long, and a climb's git objects with its last tree."""
    cutoff = time.time() - unused_for_s
    for climb in root.glob("climbs/*"):
        for slot in climb.glob("slot-*"):
            if slot not in in_use and slot.stat().st_mtime <= cutoff:
                shutil.rmtree(slot, ignore_errors=True)
        if not any(climb.glob("slot-*")) and not any(slot.parent == climb for slot in in_use):
            shutil.rmtree(climb / "code.git", ignore_errors=True)
