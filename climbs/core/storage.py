"""The limit on the disk space that one user's climbs take."""

from pathlib import Path

from django.conf import settings
from django.db.models import F, Sum

from autolab.climbs.models import Climb, Storage, User
from autolab.common.errors import Refused
from autolab.common.figures import size_in_words

TOTAL = Sum(F("code_bytes") + F("log_bytes") + F("artifact_bytes"))


def folders_of(climb: Climb) -> dict[str, Path]:
    """Each of the climb's folders, by the field of `Storage` that holds its size."""
    logs, artifacts = (Path(settings.DATA_DIR, kind, climb.id) for kind in ("logs", "artifacts"))
    return {"code_bytes": climb.repository.path, "log_bytes": logs, "artifact_bytes": artifacts}


def limit_bytes() -> int | None:
    return None if settings.USER_STORAGE_GB is None else int(settings.USER_STORAGE_GB * 1024**3)


def used_bytes(user: User) -> int:
    return int(Storage.objects.filter(climb__owner=user).aggregate(total=TOTAL)["total"] or 0)


def why_no_room(user: User, more_bytes: int = 0) -> str:
    """Empty if the user's climbs may store this much more."""
    if (limit := limit_bytes()) is None or (used := used_bytes(user)) + more_bytes <= limit:
        return ""
    use = f"The climbs of {user} take {size_in_words(used)} on the server"
    more = f", {size_in_words(more_bytes)} more is needed" if more_bytes else ""
    advice = "`autolab storage` lists them. Delete one, or ask a site admin to raise the limit."
    return f"{use}{more}, and the limit is {size_in_words(limit)}. {advice}"


def require_room(user: User, more_bytes: int) -> None:
    if why := why_no_room(user, more_bytes):
        raise Refused(why)


def add(climb_id: str, field: str, size_bytes: int) -> None:
    """Count a new file at once, so that a burst of uploads cannot pass the limit before the next measurement."""
    Storage.objects.bulk_create([Storage(climb_id=climb_id)], ignore_conflicts=True)
    Storage.objects.filter(climb=climb_id).update(**{field: F(field) + size_bytes})
