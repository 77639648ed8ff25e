"""What one run of an experiment shows."""

from autolab.climbs.verdicts import thresholds
from autolab.climbs.verdicts.comparator import Yardstick
from autolab.climbs.verdicts.decisions import Classify, Evidence, Outcome
from autolab.climbs.verdicts.snapshot import Confirmation, Experiment, Reading


def classify(stick: Yardstick) -> Classify | None:
    for experiment in stick.snapshot.unscreened:
        if experiment.base.readings:
            return Classify(experiment.id, grade(stick, experiment), screen_evidence(stick, experiment))
    return None


def grade(stick: Yardstick, experiment: Experiment) -> Outcome:
    """It is worked out afresh each time, since the base and the noise keep being measured."""
    room, gain = stick.limits.room([experiment.screen]), stick.screened_gain(experiment)
    if stick.limits.is_rescue(room):
        return Outcome.PROMISING
    if room.clearly_breaks or not stick.exceeds_min_gain(gain) or gain <= thresholds.NEAR_MISS_SDS * stick.sd:
        return Outcome.LOSS
    # Trials exclude one another, so a good one has nothing to wait for. Nor has any, while slots stand idle.
    bar = (
        thresholds.WORTH_A_RUN_SDS
        if experiment.is_trial or stick.snapshot.has_spare_slots
        else thresholds.PROMISING_SDS
    )
    if gain <= bar * stick.sd or stick.is_lost_in_rounding(gain, [experiment.screen], experiment.base):
        return Outcome.NEAR_MISS
    return Outcome.PROMISING


def promising_screens(stick: Yardstick, confirmation: Confirmation) -> list[Reading]:
    """The screening runs that showed a candidate's gain before it was confirmed. Near misses have none."""
    members = [member for member in confirmation.members if member.base.readings]
    return [member.screen for member in members if stick.screened_gain(member) > thresholds.WORTH_A_RUN_SDS * stick.sd]


def is_unmistakable(stick: Yardstick, experiment: Experiment) -> bool:
    """Whether a promising experiment can merge on its screening run alone. Only `--repeats 1` allows that.

    However large a gain is, one run may be a fluke, such as a crash that left a good-looking number behind.
    """
    return stick.policy.repeats == 1 and experiment.ran_on_main


def screen_evidence(stick: Yardstick, experiment: Experiment, remark: str = "") -> Evidence:
    return stick.evidence([experiment.screen], experiment.base, remark or _remark(stick, experiment))


def _remark(stick: Yardstick, experiment: Experiment) -> str:
    room = stick.limits.room([experiment.screen])
    if stick.limits.is_rescue(room):
        return stick.limits.rescue_remark
    if room.clearly_breaks:
        return room.breach
    return stick.why_too_small(stick.screened_gain(experiment), [experiment.screen], experiment.base)
