"""Whether a revision's runs met the climb's `--require` conditions."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean

from autolab.scores.conditions import Condition


def broke_a_condition(runs: Sequence[tuple[Sequence[str], Mapping[str, float]]], limits: Iterable[Condition]) -> bool:
    """Each run is its unmet conditions and its limited values. A limit on a noisy number is judged by the mean."""
    readings = ((limit, [limited[limit.name] for _, limited in runs if limit.name in limited]) for limit in limits)
    return any(unmet for unmet, _ in runs) or any(
        values and not limit.holds(fmean(values)) for limit, values in readings
    )
