"""Comparing an experiment with its rivals: the merges that it conflicts with."""

from dataclasses import dataclass

from autolab.climbs.experiments import rebase
from autolab.climbs.experiments.queries.main_history import main_history
from autolab.climbs.experiments.queries.samples import Samples, reading_of
from autolab.climbs.experiments.rules.conflicts import Contest
from autolab.climbs.experiments.rules.main_history import Kind, Main, Move
from autolab.climbs.git.overlap import share_rewritten
from autolab.climbs.git.repository import Draft
from autolab.climbs.models import Climb, Job
from autolab.climbs.verdicts.estimate import estimate
from autolab.common.git import Conflict


@dataclass(frozen=True)
class Rivalry:
    rivals: list[Job]
    whole: Draft
    """The experiment's code as it ran, with each later change of main that does not conflict with it."""
    contest: Contest


def rivalry_of(climb: Climb, job: Job, samples: Samples) -> Rivalry | None:
    """None if the scores cannot be compared, or if a person put the conflicting code on main."""
    base, main_score = job.change.base, estimate(samples.of(climb.head_id))
    moves = main_history(climb).moves_since(job.change.base_id)
    if base is None or main_score is None or not _is_comparable(climb, job, samples):
        return None
    whole, shares = _replay(climb, job.change.draft, moves)
    merged = Job.objects.in_bulk([move.after.job for move in moves])
    gains = [_gain(climb, merged.get(move.after.job)) for move in moves if move.place not in shares]
    rivals = [move for move in moves if move.place in shares]
    if not rivals or None in gains or any(move.kind is not Kind.MERGE for move in rivals):
        return None
    assert job.screen
    noise = samples.noise()
    contest = Contest(
        # Main's score includes the gains of the other merges, which the experiment would keep.
        lead=climb.policy.direction.gain(reading_of(job.screen).score, over=main_score) + sum(filter(None, gains)),
        noise=noise.sd if noise else 0,
        min_gain=climb.min_gain,
        share_overwritten=share_rewritten(climb.repository, base.draft, job.change.draft, by=climb.main.draft),
        shares_overwriting=tuple(shares.values()),
    )
    return Rivalry([merged[move.after.job] for move in rivals], whole, contest)


def _is_comparable(climb: Climb, job: Job, samples: Samples) -> bool:
    assert job.screen
    is_current = not samples.drift.is_ongoing and reading_of(job.screen).started_s >= samples.drift.since_s
    return is_current and job.screen.hardware_class == climb.reference_class


def _replay(climb: Climb, draft: Draft, moves: list[Move]) -> tuple[Draft, dict[int, float]]:
    """Make each move to the draft. For those that conflict, give by place the share of it that the draft rewrites."""
    shares = {}
    for move in moves:
        assert move.before
        before, after = _draft(move.before), _draft(move.after)
        try:
            draft = rebase.apply_change(climb.repository, before, after, draft)
        except Conflict:
            shares[move.place] = share_rewritten(climb.repository, before, after, by=draft)
    return draft, shares


def _draft(main: Main) -> Draft:
    return Draft(main.tree, *main.commands)


def _gain(climb: Climb, job: Job | None) -> float | None:
    evidence = job.evidence if job else None
    return evidence["gain"] if evidence and evidence["evaluation"] == climb.evaluation else None
