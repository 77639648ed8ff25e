"""Scores and gains to show to people. Nothing here decides."""

from autolab.climbs.verdicts.decisions import Evidence
from autolab.climbs.verdicts.samples import mean, repeats, values
from autolab.climbs.verdicts.snapshot import Purpose, Sample, Snapshot
from autolab.climbs.verdicts.yardstick import Yardstick


def estimate(sample: Sample) -> float | None:
    """A revision's score, from the runs that had the least say in choosing it."""
    unselected = [reading for reading in sample.readings if reading.purpose is Purpose.REPEAT]
    readings = unselected or repeats(sample) or sample.readings
    return mean(values(readings)) if readings else None


def compare(snapshot: Snapshot, sample: Sample) -> Evidence | None:
    """How a sample stands against main. None if either has no readings."""
    if not sample.readings or not snapshot.main.readings:
        return None
    return Yardstick(snapshot).evidence(sample.readings, snapshot.main)
