"""The verdict rule: measure main, screen each experiment once, and confirm what looks good with fresh runs."""

from autolab.climbs.verdicts import thresholds
from autolab.climbs.verdicts.choosing import choose, drop_unpromising
from autolab.climbs.verdicts.comparator import Comparator
from autolab.climbs.verdicts.confirming import confirm
from autolab.climbs.verdicts.decisions import Decision
from autolab.climbs.verdicts.measuring import can_judge, measure_base, measure_drift, measure_main
from autolab.climbs.verdicts.screening import classify, discard_plain_loss
from autolab.climbs.verdicts.snapshot import Snapshot


def decide(snapshot: Snapshot) -> Decision | None:
    """The one next thing to do. Carry it out and ask again, until there is none."""
    comparator = Comparator(snapshot)
    measurement = measure_drift(comparator) or measure_main(comparator) or measure_base(comparator.snapshot)
    return measurement or (_judge(comparator) if can_judge(comparator) else discard_plain_loss(comparator))


def _judge(comparator: Comparator) -> Decision | None:
    return classify(comparator) or drop_unpromising(comparator) or _move_main(comparator)


def _move_main(comparator: Comparator) -> Decision | None:
    snapshot = comparator.snapshot
    if snapshot.main_is_held:
        return None
    if snapshot.confirmation:
        return confirm(comparator, snapshot.confirmation)
    least_repeats = thresholds.FINAL_REPEATS if snapshot.closing else 1 if snapshot.has_spare_slots else 0
    return choose(comparator) or measure_main(comparator, least_repeats)
