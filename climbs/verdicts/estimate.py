"""Scores and gains to show to people. Nothing here decides."""

from collections.abc import Sequence

from autolab.climbs.verdicts.comparator import Comparator
from autolab.climbs.verdicts.decisions import Evidence
from autolab.climbs.verdicts.samples import mean, repeats, values
from autolab.climbs.verdicts.snapshot import Purpose, Reading, Sample, Snapshot


def least_selected(sample: Sample) -> Sequence[Reading]:
    """The runs with the least selection bias: repeats as main, else confirming runs, else the screening run."""
    unselected = [reading for reading in sample.readings if reading.purpose is Purpose.REPEAT]
    return unselected or repeats(sample) or sample.readings


def estimate(sample: Sample) -> float | None:
    """A revision's score, as it is shown."""
    return mean(values(least_selected(sample))) if sample.readings else None


def compare(snapshot: Snapshot, sample: Sample) -> Evidence | None:
    """The evidence for a sample's gain over main. None if either has no readings."""
    if not sample.readings or not snapshot.main.readings:
        return None
    comparator = Comparator(snapshot)
    return comparator.evidence(sample.readings, comparator.snapshot.main)
