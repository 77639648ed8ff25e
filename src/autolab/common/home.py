"""Where state lives on this machine."""

import fcntl
import os
import tempfile
from pathlib import Path
from typing import IO

from autolab.common.errors import Refused


def autolab_home() -> Path:
    return Path(os.environ.get("AUTOLAB_HOME") or "~/.autolab").expanduser().resolve()


def server_home() -> Path:
    return autolab_home() / "server"


def write_private(path: Path, text: str) -> None:
    """Replace a file atomically, so that no reader sees half of it. Only its owner can read it."""
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, prefix=".", delete=False) as draft:
        draft.write(text)
    Path(draft.name).replace(path)


def lock_folder(folder: Path, name: str, if_taken: str) -> IO[str]:
    """Hold a lock for as long as the returned file stays open, or the process lives."""
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    lock = (folder / f"{name}.lock").open("w")
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError as error:
        lock.close()
        raise Refused(if_taken) from error
    return lock
