"""Kombu's filesystem transport, changed to write and claim each message with an atomic rename.

The stock transport lets a reader take a file that is still being written, which loses the message.
"""

import contextlib
import time
import uuid
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import filesystem
from kombu.utils.json import dumps, loads


class Channel(filesystem.Channel):
    def _put(self, queue: str, payload: Any, **kwargs: Any) -> None:  # type: ignore[override]
        draft = Path(self.data_folder_out, f"{time.time_ns()}_{uuid.uuid4().hex}.draft")
        try:
            draft.write_text(dumps(payload))
            draft.rename(draft.with_suffix(f".{queue}.msg"))
        except OSError:
            draft.unlink(missing_ok=True)
            raise

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        folder = Path(self.data_folder_in)
        for message in sorted(path for path in folder.iterdir() if path.name.endswith(f".{queue}.msg")):
            try:
                mine = message.rename(message.with_suffix(".taken"))
            except FileNotFoundError:
                continue  # Another worker was quicker.
            text = mine.read_text()
            mine.unlink()
            with contextlib.suppress(ValueError):  # A power cut can leave a file that was never filled.
                return loads(text)
        raise Empty


class Transport(filesystem.Transport):
    Channel = Channel
