"""Recording what a run depended on besides its commit. Call these functions under the climb's lock."""

from collections.abc import Mapping, Sequence
from typing import Any

from autolab.climbs.core.locks import update
from autolab.climbs.models import Climb, Environment
from autolab.common.digests import digest
from autolab.common.protocol import MAX_PATHS_REPORTED


def store_environment(climb: Climb, reported: Mapping[str, Any] | None) -> Environment | None:
    """Return None if the node found no Python, or is too old to report its environment."""
    if reported is None:
        return None
    return Environment.objects.get_or_create(climb=climb, digest=digest(reported), defaults=dict(reported))[0]


def note_data_writes(climb: Climb, paths: Sequence[str]) -> None:
    """Add to the climb's list of files that runs wrote under `--data`.

    A full list keeps its oldest paths, since a file that only the first run wrote is the likeliest to be reused.
    """
    known = list(dict.fromkeys([*climb.data_writes, *paths]))[:MAX_PATHS_REPORTED]
    if known != climb.data_writes:
        update(climb, data_writes=known)
