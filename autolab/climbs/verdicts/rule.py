"""The one next thing to do."""

import math

from autolab.climbs.verdicts import bars
from autolab.climbs.verdicts import decisions as d
from autolab.climbs.verdicts.decisions import Decision, Outcome
from autolab.climbs.verdicts.policy import allowed_runs, baseline_is_measured
from autolab.climbs.verdicts.samples import repeats
from autolab.climbs.verdicts.snapshot import Confirmation, Experiment, Snapshot
from autolab.climbs.verdicts.yardstick import Yardstick


def decide(snapshot: Snapshot) -> Decision | None:
    """Carry the decision out and ask again, until there is none."""
    stick, main = Yardstick(snapshot), snapshot.main
    ready = main.readings and any(baseline_is_measured(snapshot.policy, s) for s in (main, *snapshot.history))
    wanted = 1 if ready else bars.VERDICT_RUNS
    if stick.noise and stick.sd:
        wanted = max(wanted, int(1 + math.sqrt(snapshot.screened_on_main)))
        if stick.noise.degrees_of_freedom < bars.BASELINE_RUNS - 1:
            wanted = max(wanted, bars.BASELINE_RUNS)
    if (runs := allowed_runs(snapshot.policy, wanted) - len(main.readings) - main.pending) > 0:
        return d.MeasureMain(runs)
    if not ready:
        return None
    for e in snapshot.unscreened:
        if e.base.readings:
            return d.Classify(e.id, *_grade(stick, e))
        if not e.base.pending:
            return d.MeasureBase(e.id, 1)
    if snapshot.main_is_held:
        return None
    return _confirm(stick, snapshot.confirmation) if snapshot.confirmation else _choose(stick)


def _grade(stick: Yardstick, e: Experiment) -> tuple[Outcome, d.Evidence]:
    room, evidence = stick.least_room([e.screen]), stick.evidence([e.screen], e.base.readings)
    if room < -bars.CLEAR_Z:
        return Outcome.LOSS, stick.evidence([e.screen], e.base.readings, stick.breach([e.screen]))
    if stick.main_is_broken and room >= 0:
        return Outcome.PROMISING, evidence
    if evidence.gain <= max(stick.least_gain([e.screen]), bars.NEAR_MISS_SDS * stick.sd):
        return Outcome.LOSS, evidence
    return Outcome.PROMISING if evidence.gain > bars.PROMISING_SDS * stick.sd else Outcome.NEAR_MISS, evidence


def _choose(stick: Yardstick) -> Decision | None:
    snapshot = stick.snapshot

    def ranked(experiments: tuple[Experiment, ...]) -> list[Experiment]:
        return sorted((e for e in experiments if e.base.readings), key=lambda e: -_grade(stick, e)[1].gain)

    def together(experiments: list[Experiment]) -> tuple[str, ...]:
        trial = next((e for e in experiments if e.is_trial), None)
        return tuple(e.id for e in experiments if not e.tries and (not e.is_trial or e is trial))

    waiting = ranked(snapshot.waiting)
    for e in waiting:
        outcome, evidence = _grade(stick, e)
        if outcome is not Outcome.PROMISING:
            return d.Drop(e.id, outcome, evidence)
        sure = stick.sd and evidence.gain > bars.UNMISTAKABLE_SDS * stick.sd and not e.tries
        if e.ran_on_main and (snapshot.policy.repeats == 1 or sure) and stick.least_room([e.screen]) > bars.CLEAR_Z:
            return d.MergeOutright(e.id, evidence)
    if waiting:
        return d.Open((waiting[0].id,) if waiting[0].tries else together(waiting))
    near = together([e for e in ranked(snapshot.near_misses) if _grade(stick, e)[0] is not Outcome.LOSS])
    return d.Open(near) if len(near) >= (1 if snapshot.closing else bars.COMBINE) else None


def _confirm(stick: Yardstick, confirmation: Confirmation) -> Decision | None:
    sample, main = confirmation.sample, stick.snapshot.main.readings
    if sample.pending:
        return None
    if not (fresh := repeats(sample)):
        return d.Repeat(1)
    gain, room, evidence = stick.gain(fresh, main), stick.least_room(fresh), stick.evidence(fresh, main)
    last = len(fresh) >= bars.CONFIRM_RUNS or len(sample.readings) >= (stick.policy.repeats or math.inf)
    enough = gain.size > stick.least_gain(fresh)
    if room < (0 if last else -bars.CLEAR_Z):
        return d.Reject(Outcome.LOSS, stick.evidence(fresh, main, stick.breach(fresh)))
    if stick.main_is_broken or (enough and gain.z > bars.ACCEPT_Z):
        return d.Accept(evidence) if last or room > bars.ACCEPT_Z else d.Repeat(1)
    if last or not enough or gain.z < 0.4 * len(fresh) - 0.3:
        return d.Reject(Outcome.NEAR_MISS if enough else Outcome.LOSS, evidence)
    return d.Repeat(1)
