"""Scores and gains to show to people. Nothing here decides."""

from collections.abc import Sequence

from autolab.climbs.verdicts.comparator import Comparator
from autolab.climbs.verdicts.decisions import Evidence
from autolab.climbs.verdicts.samples import mean, repeats, values
from autolab.climbs.verdicts.snapshot import Purpose, Reading, Sample, Snapshot


def least_selected(sample: Sample) -> Sequence[Reading]:
    """The runs that had the least say in choosing a revision."""
    unselected = [reading for reading in sample.readings if reading.purpose is Purpose.REPEAT]
    return unselected or repeats(sample) or sample.readings


def estimate(sample: Sample) -> float | None:
    """A revision's score, as it is shown."""
    return mean(values(least_selected(sample))) if sample.readings else None


def compare(snapshot: Snapshot, sample: Sample) -> Evidence | None:
    """How a sample stands against main. None if either has no readings."""
    if not sample.readings or not snapshot.main.readings:
        return None
    comparator = Comparator(snapshot)
    return comparator.evidence(sample.readings, comparator.snapshot.main)
