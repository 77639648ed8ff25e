"""The verdict rule: measure main, screen each experiment once, and confirm what looks good with fresh runs."""

from autolab.climbs.verdicts import thresholds
from autolab.climbs.verdicts.choosing import choose, drop_faded
from autolab.climbs.verdicts.comparator import Yardstick
from autolab.climbs.verdicts.confirming import confirm
from autolab.climbs.verdicts.decisions import Decision
from autolab.climbs.verdicts.measuring import can_judge, measure_base, measure_drift, measure_main
from autolab.climbs.verdicts.screening import classify
from autolab.climbs.verdicts.snapshot import Snapshot


def decide(snapshot: Snapshot) -> Decision | None:
    """The one next thing to do. Carry it out and ask again, until there is none."""
    stick = Yardstick(snapshot)
    measurement = measure_drift(stick) or measure_main(stick) or measure_base(stick.snapshot)
    return measurement or (_judge(stick) if can_judge(stick) else None)


def _judge(stick: Yardstick) -> Decision | None:
    return classify(stick) or drop_faded(stick) or _move_main(stick)


def _move_main(stick: Yardstick) -> Decision | None:
    snapshot = stick.snapshot
    if snapshot.main_is_held:
        return None
    if snapshot.confirmation:
        return confirm(stick, snapshot.confirmation)
    least_repeats = thresholds.FINAL_REPEATS if snapshot.closing else 1 if snapshot.has_spare_slots else 0
    return choose(stick) or measure_main(stick, least_repeats)
