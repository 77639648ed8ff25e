"""Which runs still count once the score has drifted."""

from collections.abc import Sequence
from dataclasses import replace

from autolab.climbs.verdicts.samples import just_after, just_before, started_since
from autolab.climbs.verdicts.snapshot import Drift, Experiment, Sample, Snapshot


def still_counting(sample: Sample, drift: Drift) -> Sample:
    """A revision's runs since the latest drift that it has run after. If there is no such drift, all of its runs."""
    for change_s in reversed(drift.changes_s):
        if kept := started_since(sample.readings, change_s):
            return Sample(tuple(kept), sample.pending, sample.outdated + len(sample.readings) - len(kept))
    return sample


def since_drift(history: Sequence[Sample], drift: Drift) -> Sequence[Sample]:
    """The runs to learn the noise from. With earlier ones, the drift would be mistaken for noise."""
    if not drift.changes_s:
        return history
    return [Sample(tuple(kept)) for sample in history if (kept := started_since(sample.readings, drift.since_s))]


def without_outdated_runs(snapshot: Snapshot) -> Snapshot:
    """Keep only main's runs since the drift, and for each experiment the base's runs comparable with its screening run.

    An unscreened experiment whose base lacks such a run is given none, so that it waits for one.
    """
    if not snapshot.drift.changes_s:
        return snapshot

    def matched(experiments: Sequence[Experiment], *, may_wait: bool = False) -> tuple[Experiment, ...]:
        return tuple([replace(each, base=_base_of(each, snapshot, may_wait)) for each in experiments])

    confirmation = snapshot.confirmation
    return replace(
        snapshot,
        main=still_counting(snapshot.main, snapshot.drift),
        unscreened=matched(snapshot.unscreened, may_wait=True),
        waiting=matched(snapshot.waiting),
        near_misses=matched(snapshot.near_misses),
        latest_screened=matched(snapshot.latest_screened),
        confirmation=confirmation and replace(confirmation, members=matched(confirmation.members)),
    )


def _base_of(experiment: Experiment, snapshot: Snapshot, may_wait: bool) -> Sample:
    base, screen, drift = experiment.base, experiment.screen, snapshot.drift
    is_steady = not drift.is_ongoing and screen.started_s >= drift.since_s
    if is_steady and (recent := started_since(base.readings, drift.since_s)):
        return Sample(tuple(recent), base.pending)
    before, after = just_before(base.readings, screen), just_after(base.readings, screen)
    if after is None and may_wait:
        return Sample((), base.pending)
    if before is None or after is None:
        return Sample(tuple(filter(None, [before, after])) or base.readings, base.pending)
    worse, better = sorted([before, after], key=lambda run: snapshot.policy.direction.gain(run.score, over=0))
    # Next to a jump, the screening run may have been on either side. So compare it with the worse run of its base, and
    # let its confirmation decide.
    is_next_to_jump = not drift.is_ongoing and before.started_s < drift.since_s <= after.started_s
    return Sample((worse if is_next_to_jump else better,), base.pending)
