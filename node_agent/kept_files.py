"""The large outputs that `--keep` names. They wait on the node until the server says to send or delete them."""

import logging
import os
import shutil
import threading
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

from autolab.common.client import Client, Rejected
from autolab.common.errors import Refused
from autolab.common.files import matches
from autolab.common.protocol import MAX_ARTIFACTS, UPLOAD_CHUNK_BYTES
from autolab.common.text import plain
from autolab.node_agent.masking import Masker
from autolab.node_agent.run_files import files_under, is_new

ASK_EVERY_S = 3
_SEARCHED_AT_ONCE = 1024**2

logger = logging.getLogger(__name__)


def set_aside(globs: Collection[str], tree: Path, output: Path, since: float, folder: Path) -> list[dict[str, Any]]:
    """Move the matching files that a run wrote into its `folder`, before the next run clears the tree.

    Returns those past the limit on their number, which are the oldest.
    """
    found = sorted(_matching(globs, tree, output, since), key=lambda each: -each[1].stat().st_mtime)
    note = f"--keep keeps the latest {MAX_ARTIFACTS} files of a run."
    dropped = [{"path": name, "size_bytes": path.stat().st_size, "note": note} for name, path in found[MAX_ARTIFACTS:]]
    for name, path in sorted(found[:MAX_ARTIFACTS], key=lambda each: not each[1].is_symlink()):
        (place := folder / name).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copyfile if path.is_symlink() else shutil.move)(path, place)
    return dropped


def _matching(globs: Collection[str], tree: Path, output: Path, since: float) -> Iterator[tuple[str, Path]]:
    """A link such as `best.pt` counts if it leads to a file that the run wrote beside it."""
    for top in (output, tree):
        for path in files_under(top, ""):
            name, real = str(path.relative_to(top)), Path(os.path.realpath(path))
            is_own = matches(name, globs) and real.is_relative_to(top.resolve()) and is_new(real, since)
            if is_own and name == plain(name):
                yield f"project/{name}" if top is tree and os.path.lexists(output / name) else name, path


def with_secrets(folder: Path, masker: Masker) -> list[str]:
    """The files that hold a secret. They are not masked, since that would break a checkpoint's checksums."""
    paths = sorted(files_under(folder, "")) if masker.has_secrets else []
    return [str(path.relative_to(folder)) for path in paths if _holds_secret(path, masker)]


def _holds_secret(path: Path, masker: Masker) -> bool:
    with path.open("rb") as file:
        starts = range(0, path.stat().st_size, _SEARCHED_AT_ONCE)
        return any(masker.read(path, start, _SEARCHED_AT_ONCE) != file.read(_SEARCHED_AT_ONCE) for start in starts)


def listing(folder: Path) -> list[dict[str, Any]]:
    paths = sorted(files_under(folder, ""))
    return [{"path": str(path.relative_to(folder)), "size_bytes": path.stat().st_size} for path in paths]


class Keeper:
    """Asks the server about the runs whose files this node holds. Each has a folder named `RUN.ATTEMPT`."""

    def __init__(self, folder: Path, client: Client, budget_bytes: int, is_aborting: Callable[[], bool]) -> None:
        self._folder, self._client, self._budget_bytes, self._is_aborting = folder, client, budget_bytes, is_aborting
        self._one_at_a_time, self._woken = threading.Lock(), threading.Event()
        self.is_sending = False

    def serve(self) -> None:
        while True:
            self._woken.clear()
            self.settle()
            self._woken.wait(ASK_EVERY_S if any(self._folder.glob("*")) else None)

    def wake(self) -> None:
        self._woken.set()

    def settle(self) -> None:
        """Delete what is no longer wanted, and send main's files."""
        with self._one_at_a_time:
            if not (held := [path.name for path in self._folder.glob("*")]):
                return
            try:
                reply = self._client.post("node/kept/", held=held, budget_bytes=self._budget_bytes)
                for name in reply["delete"]:
                    shutil.rmtree(self._folder / name, ignore_errors=True)
                self.is_sending = bool(reply["send"])
                for order in reply["send"]:
                    self._send(order["id"], self._folder / order["folder"] / order["path"], order["offset"])
            except (Refused, OSError) as error:
                logger.log(logging.WARNING if isinstance(error, Rejected | OSError) else logging.DEBUG, "%s", error)
            finally:
                self.is_sending = False

    def _send(self, artifact: str, path: Path, offset: int) -> None:
        with path.open("rb") as file:
            while not self._is_aborting():
                file.seek(offset)
                chunk = file.read(UPLOAD_CHUNK_BYTES)
                reply = self._client.json("POST", f"node/kept/{artifact}/", params={"offset": offset}, data=chunk)
                if reply["is_done"] or not chunk:
                    return
                offset = reply["offset"]
