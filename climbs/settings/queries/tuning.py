"""Whether settings can be tuned."""

from autolab.climbs.git.repository import Draft
from autolab.climbs.models import Climb
from autolab.climbs.tuning.program import read_values
from autolab.climbs.tuning.ranges import Range
from autolab.climbs.tuning.values import Value
from autolab.common.errors import Refused


def tunable_values(climb: Climb, draft: Draft, ranges: list[Range]) -> dict[str, Value]:
    """The current value for each range. Raises Refused if one is missing, or in a file that the tuner may not edit."""
    for tuned in ranges:
        if tuned.file and (reason := climb.file_rules.why_locked(tuned.file)):
            raise Refused(f"{tuned.key} cannot be tuned, because {reason}.")
    return read_values(climb.repository.program(draft), ranges)


def check_tuning(climb: Climb, draft: Draft) -> None:
    if climb.tune:
        tunable_values(climb, draft, list(map(Range.parse, climb.tune)))
