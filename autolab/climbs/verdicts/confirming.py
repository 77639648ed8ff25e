"""Whether the open confirmation merges, ends or runs again."""

from autolab.climbs.verdicts import bars
from autolab.climbs.verdicts.decisions import Accept, Evidence, Outcome, Reject, Repeat
from autolab.climbs.verdicts.samples import repeats
from autolab.climbs.verdicts.screening import grade, screen_evidence
from autolab.climbs.verdicts.snapshot import Confirmation
from autolab.climbs.verdicts.yardstick import Yardstick


def confirm(stick: Yardstick, confirmation: Confirmation) -> Repeat | Accept | Reject | None:
    if confirmation.sample.pending:
        return None  # Where the score is a time, the first run to finish is also the luckiest.
    if not repeats(confirmation.sample):
        return _left_alone(stick, confirmation) or _repeat(stick, confirmation)
    return _Hearing(stick, confirmation).decide()


def _left_alone(stick: Yardstick, confirmation: Confirmation) -> Reject | None:
    """Conflicts can strip a combination to one weak member. Testing each of those alone would let luck in."""
    member, *others = confirmation.members
    if others or member.is_trial or not member.base.readings or grade(stick, member) is Outcome.PROMISING:
        return None
    if stick.screened_gain(member) > bars.WORTH_A_RUN_SDS * stick.unit:
        return None
    return Reject(Outcome.NEAR_MISS, screen_evidence(stick, member, "Alone, its gain is too small to confirm."))


def _repeat(stick: Yardstick, confirmation: Confirmation) -> Repeat:
    in_pairs = stick.sd and stick.snapshot.slots >= bars.SLOTS_FOR_PAIRS
    return Repeat(2 if in_pairs and _runs_left(stick, confirmation) > 1 else 1)


def _runs_left(stick: Yardstick, confirmation: Confirmation) -> int:
    allowed = bars.CONFIRM_RUNS
    if stick.policy.repeats is not None:
        spent_on_screen = len(confirmation.members) == 1
        allowed = min(allowed, stick.policy.repeats - spent_on_screen)
    return allowed - len(repeats(confirmation.sample))


class _Hearing:
    """Judges a candidate on its fresh runs. The screening run chose it, so it cannot also vouch for it."""

    def __init__(self, stick: Yardstick, confirmation: Confirmation) -> None:
        self.stick, self.confirmation, self.main = stick, confirmation, stick.snapshot.main
        self.fresh = repeats(confirmation.sample)
        self.gain = stick.margin(self.fresh, self.main, witnesses=confirmation.sample.readings)
        self.room = stick.limits.room(self.fresh)
        self.is_last = _runs_left(stick, confirmation) <= 0

    def decide(self) -> Repeat | Accept | Reject:
        if self.room.clearly_breaks or (self.is_last and not self.room.holds):
            return Reject(Outcome.LOSS, self._evidence(self.room.breach))
        if self.stick.limits.main_room.clearly_breaks:
            return self._accept_within_limits(self.stick.limits.rescue_remark)
        return self._too_small() or self._interferes() or self._weigh_gain()

    def _too_small(self) -> Reject | None:
        remark = self.stick.why_too_small(self.gain.size, self.fresh, self.main)
        if self.gain.size > 0 and not remark:
            return None
        outcome = Outcome.NEAR_MISS if self.stick.exceeds_min_gain(self.gain.size) else Outcome.LOSS
        return Reject(outcome, self._evidence(remark))

    def _interferes(self) -> Reject | None:
        """A combination can beat main and still waste most of its best member."""
        gains = [self.stick.screened_gain(member) for member in self.confirmation.members if member.base.readings]
        if len(gains) > 1 and max(gains) - self.gain.size > bars.PROMISING_SDS * self.stick.unit:
            return Reject(Outcome.NEAR_MISS, self._evidence("Together they gain less than the best did alone."))
        return None

    def _weigh_gain(self) -> Repeat | Accept | Reject:
        if self.gain.z > bars.ACCEPT_Z:
            return self._accept_within_limits()
        if self.is_last or self.gain.z < bars.HOPE_Z[len(self.fresh) - 1]:
            return Reject(Outcome.NEAR_MISS, self._evidence())
        return _repeat(self.stick, self.confirmation)

    def _accept_within_limits(self, remark: str = "") -> Repeat | Accept:
        """Near a bound it takes every run that is allowed, and then the mean decides."""
        if self.room.clearly_holds or self.is_last:
            return Accept(self._evidence(remark))
        return _repeat(self.stick, self.confirmation)

    def _evidence(self, remark: str = "") -> Evidence:
        return self.stick.evidence(self.fresh, self.main, remark, witnesses=self.confirmation.sample.readings)
