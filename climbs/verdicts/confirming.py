"""Whether the open confirmation merges, ends or runs again."""

from collections.abc import Sequence
from dataclasses import replace

from autolab.climbs.verdicts import thresholds
from autolab.climbs.verdicts.comparator import Comparator
from autolab.climbs.verdicts.decisions import Accept, Evidence, MeasureMain, Outcome, Reject, Repeat
from autolab.climbs.verdicts.drift_checks import Finding, between_runs_of_main, check_for_drift
from autolab.climbs.verdicts.samples import repeats, sd, started_since, values
from autolab.climbs.verdicts.screening import grade, promising_screens, screen_evidence
from autolab.climbs.verdicts.snapshot import Confirmation, Reading, Sample


def confirm(comparator: Comparator, confirmation: Confirmation) -> MeasureMain | Repeat | Accept | Reject | None:
    if confirmation.sample.pending:
        return None  # Wait for all runs: if the score is a time, the first to finish is also the luckiest.
    if not repeats(confirmation.sample):
        return _reject_weak_leftover(comparator, confirmation) or _repeat(comparator, confirmation)
    if comparator.drift.is_ongoing:
        return _confirm_under_drift(comparator, confirmation)
    fresh = started_since(repeats(confirmation.sample), comparator.drift.since_s)
    if not fresh:
        return Repeat(1)
    decision = _ConfirmationTest(comparator, confirmation, fresh, comparator.snapshot.main).decide()
    return _rule_out_drift(comparator, confirmation, decision) if isinstance(decision, Accept) else decision


def _confirm_under_drift(
    comparator: Comparator, confirmation: Confirmation
) -> MeasureMain | Repeat | Accept | Reject | None:
    """Compare the candidate with the better of main's runs just before and just after its own.

    Whichever way the score drifts, a change that does nothing lands between those.
    """
    bracket = between_runs_of_main(repeats(confirmation.sample), comparator.all_runs_of_main)
    if bracket is None:
        return _run_main(comparator)
    harder = min(bracket.before, bracket.after, key=lambda main: comparator.gain(bracket.runs, main))
    return _ConfirmationTest(comparator, confirmation, bracket.runs, harder).decide()


def _rule_out_drift(
    comparator: Comparator, confirmation: Confirmation, accept: Accept
) -> MeasureMain | Repeat | Accept | Reject | None:
    """Merge a candidate that has beaten main's earlier runs, but only if main would still score the same."""
    is_timed = all(reading.ended_s for reading in confirmation.sample.readings)
    if not is_timed or comparator.policy.repeats == 1 or comparator.limits.main_margin.clearly_breaks:
        return accept
    match check_for_drift(comparator, confirmation):
        case Finding.NONE:
            return accept
        case Finding.RUN_MAIN:
            return _run_main(comparator)
        case Finding.MAIN_CAUGHT_UP:
            remark = "When main was run again afterwards, it scored about as well."
            return Reject(Outcome.NEAR_MISS, replace(accept.evidence, remark=remark))
        case Finding.KEEPS_IMPROVING if (
            _runs_left(comparator, confirmation) > 0 or len(confirmation.sample.readings) < 3
        ):
            return Repeat(1)
        case Finding.KEEPS_IMPROVING:
            remark = "Each of its runs beat the one before, so they seem to share state, such as a checkpoint."
            return Reject(Outcome.LOSS, replace(accept.evidence, remark=remark))


def _run_main(comparator: Comparator) -> MeasureMain | None:
    return None if comparator.snapshot.main.pending else MeasureMain(1)


def _reject_weak_leftover(comparator: Comparator, confirmation: Confirmation) -> Reject | None:
    """Reject a combination that conflicts reduced to one weak member. Testing those alone would merge lucky ones."""
    member, *others = confirmation.members
    if others or member.is_trial or not member.base.readings or grade(comparator, member) is Outcome.PROMISING:
        return None
    if comparator.screened_gain(member) > thresholds.WORTH_A_RUN_SDS * comparator.unit:
        return None
    return Reject(Outcome.NEAR_MISS, screen_evidence(comparator, member, "Alone, its gain is too small to confirm."))


def _repeat(comparator: Comparator, confirmation: Confirmation) -> Repeat:
    in_pairs = (
        comparator.sd and comparator.snapshot.slots >= thresholds.SLOTS_FOR_PAIRS and not comparator.drift.is_ongoing
    )
    return Repeat(2 if in_pairs and _runs_left(comparator, confirmation) > 1 else 1)


def _runs_left(comparator: Comparator, confirmation: Confirmation) -> int:
    allowed = thresholds.CONFIRM_RUNS
    if comparator.policy.repeats is not None:
        spent_on_screen = len(confirmation.members) == 1
        allowed = min(allowed, comparator.policy.repeats - spent_on_screen)
    return allowed - len(repeats(confirmation.sample))


class _ConfirmationTest:
    """Judges a candidate on its fresh runs. The screening run selected the candidate, so using it would be biased."""

    def __init__(
        self, comparator: Comparator, confirmation: Confirmation, fresh: Sequence[Reading], main: Sample
    ) -> None:
        self.comparator, self.confirmation, self.fresh, self.main = comparator, confirmation, fresh, main
        self.all_runs = started_since(confirmation.sample.readings, comparator.drift.since_s)
        self.gain = comparator.margin(self.fresh, self.main, witnesses=self.all_runs)
        self.margin = comparator.limits.margin(self.fresh)
        self.is_last = _runs_left(comparator, confirmation) <= 0

    def decide(self) -> Repeat | Accept | Reject:
        if self.margin.clearly_breaks or (self.is_last and not self.margin.holds):
            return Reject(Outcome.LOSS, self._evidence(self.margin.breach))
        if self.comparator.limits.main_margin.clearly_breaks:
            return self._accept_within_limits(self.comparator.limits.rescue_remark)
        return self._too_small() or self._interferes() or self._test_gain()

    def _too_small(self) -> Reject | None:
        remark = self.comparator.why_too_small(self.gain.size, self.fresh, self.main)
        if self.gain.size > 0 and not remark:
            return None
        outcome = Outcome.NEAR_MISS if self.comparator.exceeds_min_gain(self.gain.size) else Outcome.LOSS
        return Reject(outcome, self._evidence(remark))

    def _interferes(self) -> Reject | None:
        """Reject a combination that gains clearly less than its best member did alone, even if it beats main."""
        gains = [self.comparator.screened_gain(member) for member in self.confirmation.members if member.base.readings]
        if len(gains) > 1 and max(gains) - self.gain.size > thresholds.PROMISING_SDS * self.comparator.unit:
            return Reject(Outcome.NEAR_MISS, self._evidence("Together they gain less than the best did alone."))
        return None

    def _test_gain(self) -> Repeat | Accept | Reject:
        # The screening gain may have been only drift. Then this is the only test, so it is stricter.
        screens = [member.screen for member in self.confirmation.members]
        is_unscreened = self.comparator.drift.is_ongoing or not started_since(screens, self.comparator.drift.since_s)
        is_on_plateau = self.comparator.snapshot.screened_on_main >= thresholds.PLATEAU_SCREENS
        usual_z = thresholds.PLATEAU_Z if is_on_plateau else thresholds.ACCEPT_Z
        if self.gain.z > (thresholds.CLEAR_Z if is_unscreened else usual_z):
            return (
                _repeat(self.comparator, self.confirmation)
                if self._rests_on_one_run() or self._may_be_erratic()
                else self._accept_within_limits()
            )
        if self.is_last or self.gain.z < thresholds.HOPE_Z[len(self.fresh) - 1]:
            return Reject(Outcome.NEAR_MISS, self._evidence())
        return _repeat(self.comparator, self.confirmation)

    def _rests_on_one_run(self) -> bool:
        """Whether a single run is all the evidence, as for near misses, whose screening runs showed almost nothing."""
        is_only_run = len(self.confirmation.sample.readings) == 1 and not self.is_last
        return is_only_run and not promising_screens(self.comparator, self.confirmation)

    def _may_be_erratic(self) -> bool:
        """Whether its runs could be the luck of a revision that is much noisier than main. Two seldom show that."""
        comparator = self.comparator
        if self.is_last or not comparator.sd or comparator.drift.is_ongoing or len(self.all_runs) > 3:
            return False
        if self.gain.size > thresholds.UNMISTAKABLE_SDS * comparator.sd:
            return False
        if comparator.has_seen_erratic_runs:
            return len(self.all_runs) < 3 or sd(values(self.all_runs)) > thresholds.UNEVEN_SDS * comparator.sd
        return len(self.all_runs) < 3 and comparator.snapshot.screened_on_main >= thresholds.SECOND_RUN_SCREENS

    def _accept_within_limits(self, remark: str = "") -> Repeat | Accept:
        """Accept if the conditions clearly hold.

        Near a bound, use every run that is allowed and let the mean decide.
        """
        if self.margin.clearly_holds or self.is_last:
            return Accept(self._evidence(remark))
        return _repeat(self.comparator, self.confirmation)

    def _evidence(self, remark: str = "") -> Evidence:
        return self.comparator.evidence(self.fresh, self.main, remark, witnesses=self.all_runs)
