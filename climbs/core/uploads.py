"""Temporary storage for uploaded git bundles, until a later request uses them."""

import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.conf import settings

from autolab.climbs.core import storage
from autolab.climbs.core.locks import locked
from autolab.climbs.models import Climb, User
from autolab.climbs.models.fields import new_id
from autolab.common.errors import Refused
from autolab.common.figures import size_in_words
from autolab.common.files import MAX_TREE_BYTES

MAX_BUNDLE_BYTES = MAX_TREE_BYTES + 20 * 1024**2
KEEP_S = 3600


def _folder() -> Path:
    return Path(settings.DATA_DIR, "uploads")


def store(user: User, size: int, chunks: Iterable[bytes]) -> str:
    if size > MAX_BUNDLE_BYTES:
        raise Refused(f"The upload is {size_in_words(size)}, and the limit is {size_in_words(MAX_BUNDLE_BYTES)}.")
    if why := storage.why_no_room(user, size + _waiting_bytes(user)):
        deque(chunks, maxlen=0)  # A client that is still sending would see a broken connection, and not the reason.
        raise Refused(why)
    upload_id = new_id()
    _folder().mkdir(parents=True, exist_ok=True)
    path = _folder() / f"{user.pk}-{upload_id}"
    try:
        with path.open("wb") as file:
            file.writelines(chunks)
    except OSError:
        path.unlink(missing_ok=True)  # Otherwise an upload that filled the disk would keep it full.
        raise
    return upload_id


def _waiting_bytes(user: User) -> int:
    total = 0
    for path in _folder().glob(f"{user.pk}-*"):
        with suppress(FileNotFoundError):
            total += path.stat().st_size
    return total


@contextmanager
def taken(user: User, upload_id: str, into: Climb | None = None) -> Iterator[Path]:
    """Yield the path of an upload, and delete the file afterwards. It counts as storage of the climb `into`."""
    path = _folder() / f"{user.pk}-{upload_id}"
    if not upload_id.isalnum() or not path.exists():
        raise Refused("That upload has expired or was already used. Send it again.")
    try:
        size = path.stat().st_size
        if into:
            storage.require_room(into.owner, size)
        yield path
        if into:
            with locked(into.id):
                storage.add(into.id, "code_bytes", size)
    finally:
        path.unlink(missing_ok=True)


def delete_abandoned() -> None:
    for path in _folder().glob("*"):
        with suppress(FileNotFoundError):  # A request has just used and deleted it.
            if time.time() - path.stat().st_mtime > KEEP_S:
                path.unlink()
