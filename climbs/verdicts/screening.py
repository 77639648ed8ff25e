"""What one run of an experiment shows."""

from autolab.climbs.verdicts import thresholds
from autolab.climbs.verdicts.comparator import Comparator
from autolab.climbs.verdicts.decisions import Classify, Evidence, Outcome
from autolab.climbs.verdicts.snapshot import Confirmation, Experiment, Reading


def classify(comparator: Comparator) -> Classify | None:
    for experiment in comparator.snapshot.unscreened:
        if experiment.base.readings:
            return Classify(experiment.id, grade(comparator, experiment), screen_evidence(comparator, experiment))
    return None


def loses_plainly(comparator: Comparator, experiment: Experiment) -> bool:
    """Whether it is a loss however large the noise is, and whatever more runs of main may show about a condition."""
    return bool(experiment.base.readings) and not comparator.policy.limits and comparator.screened_gain(experiment) <= 0


def discard_plain_loss(comparator: Comparator) -> Classify | None:
    """The one verdict that need not wait for the baseline's repeats, unless some are under way and will sharpen it."""
    if comparator.snapshot.main.pending:
        return None
    loser = next((each for each in comparator.snapshot.unscreened if loses_plainly(comparator, each)), None)
    return Classify(loser.id, Outcome.LOSS, screen_evidence(comparator, loser)) if loser else None


def grade(comparator: Comparator, experiment: Experiment) -> Outcome:
    """Grade a screening run. This is redone each time, since the base's mean and the noise keep changing."""
    margin, gain = comparator.limits.margin([experiment.screen]), comparator.screened_gain(experiment)
    if comparator.limits.is_rescue(margin):
        return Outcome.PROMISING
    if (
        margin.clearly_breaks
        or not comparator.exceeds_min_gain(gain)
        or gain <= thresholds.NEAR_MISS_SDS * comparator.sd
    ):
        return Outcome.LOSS
    # Trials cannot be combined, so a good one need not wait for others. Nor need any experiment if slots are idle.
    threshold = (
        thresholds.WORTH_A_RUN_SDS
        if experiment.is_trial or comparator.snapshot.has_spare_slots
        else thresholds.PROMISING_SDS
    )
    if gain <= threshold * comparator.sd or comparator.is_lost_in_rounding(gain, [experiment.screen], experiment.base):
        return Outcome.NEAR_MISS
    return Outcome.PROMISING


def promising_screens(comparator: Comparator, confirmation: Confirmation) -> list[Reading]:
    """The screening runs that showed a candidate's gain before it was confirmed. Near misses have none."""
    members = [member for member in confirmation.members if member.base.readings]
    return [
        member.screen
        for member in members
        if comparator.screened_gain(member) > thresholds.WORTH_A_RUN_SDS * comparator.sd
    ]


def is_unmistakable(comparator: Comparator, experiment: Experiment) -> bool:
    """Whether a promising experiment can merge on its screening run alone. Only `--repeats 1` allows that.

    However large a gain is, one run may be a fluke, such as a crash that left a good-looking number behind.
    """
    return comparator.policy.repeats == 1 and experiment.ran_on_main


def screen_evidence(comparator: Comparator, experiment: Experiment, remark: str = "") -> Evidence:
    return comparator.evidence([experiment.screen], experiment.base, remark or _remark(comparator, experiment))


def _remark(comparator: Comparator, experiment: Experiment) -> str:
    margin = comparator.limits.margin([experiment.screen])
    if comparator.limits.is_rescue(margin):
        return comparator.limits.rescue_remark
    if margin.clearly_breaks:
        return margin.breach
    return comparator.why_too_small(comparator.screened_gain(experiment), [experiment.screen], experiment.base)
