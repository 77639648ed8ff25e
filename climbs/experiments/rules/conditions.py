"""Whether a revision's runs met the climb's `--require` conditions."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean

from autolab.scores.conditions import Condition


def broke_a_condition(runs: Sequence[tuple[Sequence[str], Mapping[str, float]]], limits: Iterable[Condition]) -> bool:
    """Whether any run has an unmet condition, or the mean of a noisy value breaks its limit.

    Each of `runs` is a pair of a run's `unmet` and `limited` fields.
    """
    readings = ((limit, [limited[limit.name] for _, limited in runs if limit.name in limited]) for limit in limits)
    return any(unmet for unmet, _ in runs) or any(
        values and not limit.holds(fmean(values)) for limit, values in readings
    )
