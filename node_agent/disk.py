"""Freeing space on the node's disk. Data is never deleted: it may have taken hours to fetch."""

import contextlib
import secrets
import shutil
import threading
import time
from collections.abc import Collection, Iterable
from pathlib import Path

from autolab.common.figures import size_in_words

FULL_BYTES = 1024**2
UNUSED_FOR_S = 7 * 24 * 3600
MOST_KEPT = 8
"""How many unused package layers, and how many unused caches, are kept for each climb."""


def free_bytes(folder: Path) -> int:
    return shutil.disk_usage(folder).free


def shortage(folder: Path, needed_bytes: int) -> str:
    """A message if less than `needed_bytes` is free, or else an empty string."""
    free = free_bytes(folder)
    if free >= needed_bytes:
        return ""
    wanted = f"Free some, or lower `serve --min-free` from {size_in_words(needed_bytes)}."
    return f"The disk of {folder} has only {size_in_words(free)} left. {wanted}"


def remove_unused(root: Path, in_use: Collection[Path], *, unused_for_s: float = UNUSED_FOR_S) -> None:
    """Delete the trees, layers and caches that have not been used for this long, and git objects with the last tree."""
    cutoff = time.time() - unused_for_s
    for climb in root.glob("climbs/*"):
        for folder in _idle([*climb.glob("slot-*"), *climb.glob("layers/*"), *climb.glob("caches/*")], in_use):
            if folder.stat().st_mtime <= cutoff:
                _move_to_trash(root, folder)
        if not any(climb.glob("slot-*")) and not any(slot.parent == climb for slot in in_use):
            shutil.rmtree(climb / "code.git", ignore_errors=True)
    _empty_trash(root)


def remove_old_resume_dirs(folder: Path) -> None:
    """A run that was cancelled, or that ended on another machine, leaves its folder behind."""
    for each in folder.glob("*"):
        with contextlib.suppress(OSError):
            if max(path.lstat().st_mtime for path in (each, *each.rglob("*"))) < time.time() - UNUSED_FOR_S:
                shutil.rmtree(each)


def trim(root: Path, in_use: Collection[Path]) -> None:
    """Delete all but the most recently used layers and caches, in the background.

    Each experiment may add one of each.
    """
    kinds = (kind for name in ("layers", "caches") for kind in root.glob(f"climbs/*/{name}"))
    latest_first = (sorted(_idle(kind.iterdir(), in_use), key=lambda each: -each.stat().st_mtime) for kind in kinds)
    if surplus := [folder for folders in latest_first for folder in folders[MOST_KEPT:]]:
        for folder in surplus:
            _move_to_trash(root, folder)
        threading.Thread(target=_empty_trash, args=[root], daemon=True).start()


def _idle(folders: Iterable[Path], in_use: Collection[Path]) -> list[Path]:
    return [folder for folder in folders if folder not in in_use and folder.parent not in in_use]


def _move_to_trash(root: Path, folder: Path) -> None:
    """Move a folder to the trash atomically, so that no run finds it half deleted."""
    try:
        (root / "trash").mkdir(exist_ok=True)
        folder.rename(root / "trash" / secrets.token_hex(8))
    except OSError:  # On a full disk even that can fail.
        shutil.rmtree(folder, ignore_errors=True)


def _empty_trash(root: Path) -> None:
    for folder in root.glob("trash/*"):
        shutil.rmtree(folder, ignore_errors=True)
