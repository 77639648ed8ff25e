"""The sources that a climb has found."""

from django.db.models import Q

from autolab.climbs.models import Climb, Source


def source_for(climb: Climb, key: str) -> Source | None:
    """A preprint also answers to the key of its published version, unless that was found for itself."""
    found = climb.found_sources.filter(Q(key=key) | Q(alias=key))
    return min(found, key=lambda source: source.key != key, default=None)


def preprint_keys(climb: Climb) -> dict[str, str]:
    """For each published paper that is known to have a preprint, the preprint's key."""
    return dict(climb.found_sources.exclude(alias="").values_list("alias", "key"))
