"""Where state lives on this machine."""

import os
import tempfile
from pathlib import Path


def autolab_home() -> Path:
    return Path(os.environ.get("AUTOLAB_HOME") or "~/.autolab").expanduser().absolute()


def write_private(path: Path, text: str) -> None:
    """Replace a file in one step, so that no reader sees half of it. Only its owner can read it."""
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, prefix=".", delete=False) as draft:
        draft.write(text)
    Path(draft.name).replace(path)
