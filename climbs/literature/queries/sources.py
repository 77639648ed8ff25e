"""The sources that a climb has found."""

from django.db.models import Q

from autolab.climbs.models import Climb, Source


def source_for(climb: Climb, key: str) -> Source | None:
    """The source with this key. A published paper that has no row of its own resolves to its preprint."""
    found = climb.found_sources.filter(Q(key=key) | Q(alias=key))
    return min(found, key=lambda source: source.key != key, default=None)


def preprint_keys(climb: Climb) -> dict[str, str]:
    """For each published paper that is known to have a preprint, the preprint's key."""
    return dict(climb.found_sources.exclude(alias="").values_list("alias", "key"))
