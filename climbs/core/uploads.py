"""Temporary storage for uploaded git bundles, until a later request uses them."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.conf import settings

from autolab.climbs.models import User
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


@contextmanager
def taken(user: User, upload_id: str) -> Iterator[Path]:
    """Yield the path of an upload, and delete the file afterwards."""
    path = _folder() / f"{user.pk}-{upload_id}"
    if not upload_id.isalnum() or not path.exists():
        raise Refused("That upload has expired or was already used. Send it again.")
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)


def delete_abandoned() -> None:
    for path in _folder().glob("*"):
        with suppress(FileNotFoundError):  # A request has just used and deleted it.
            if time.time() - path.stat().st_mtime > KEEP_S:
                path.unlink()
