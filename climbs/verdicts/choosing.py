"""What to merge or confirm next, while no confirmation is open."""

from collections.abc import Iterable, Sequence

from autolab.climbs.verdicts import thresholds
from autolab.climbs.verdicts.comparator import Comparator
from autolab.climbs.verdicts.decisions import Drop, MergeOutright, Open, Outcome
from autolab.climbs.verdicts.screening import grade, is_unmistakable, screen_evidence
from autolab.climbs.verdicts.snapshot import Experiment

_MAX_TRIES = 2
"""How many confirmations an experiment can be part of: one combined with others, and one alone."""


def drop_unpromising(comparator: Comparator) -> Drop | None:
    """End a waiting experiment that is no longer promising, such as a trial that main has overtaken."""
    for experiment in _best_first(comparator, comparator.snapshot.waiting):
        if (outcome := grade(comparator, experiment)) is not Outcome.PROMISING:
            return Drop(experiment.id, outcome, screen_evidence(comparator, experiment))
        if experiment.tries >= _MAX_TRIES:
            evidence = screen_evidence(comparator, experiment, "It has been tried twice, and was not confirmed.")
            return Drop(experiment.id, Outcome.NEAR_MISS, evidence)
    return None


def choose(comparator: Comparator) -> MergeOutright | Open | None:
    if waiting := _best_first(comparator, comparator.snapshot.waiting):
        return _merge_outright(comparator, waiting) or _open_waiting(comparator, waiting)
    near_misses = _best_first(comparator, (e for e in comparator.snapshot.near_misses if e.tries < _MAX_TRIES))
    alive = [e for e in near_misses if grade(comparator, e) is not Outcome.LOSS]
    return _open_near_misses(comparator, alive) or _open_best_trial(alive) or _open_second_try(comparator, alive)


def _merge_outright(comparator: Comparator, waiting: Sequence[Experiment]) -> MergeOutright | None:
    sure = next((experiment for experiment in waiting if is_unmistakable(comparator, experiment)), None)
    return MergeOutright(sure.id, screen_evidence(comparator, sure)) if sure else None


def _open_waiting(comparator: Comparator, waiting: Sequence[Experiment]) -> Open:
    """Confirm the waiting experiments together.

    The best is confirmed alone if it has already failed in a combination, or if main clearly breaks a condition.
    """
    alone = waiting[0].tries or comparator.limits.main_margin.clearly_breaks
    return _open(waiting[:1] if alone else _untried_and_compatible(waiting))


def _open_near_misses(comparator: Comparator, near_misses: Sequence[Experiment]) -> Open | None:
    members = _untried_and_compatible(near_misses)
    threshold = thresholds.WORTH_A_RUN_SDS if comparator.snapshot.closing else thresholds.COMBINE_SDS
    return _open(members) if sum(map(comparator.screened_gain, members)) > threshold * comparator.unit else None


def _open_best_trial(near_misses: Sequence[Experiment]) -> Open | None:
    """Confirm the best tuner trial once several are near misses.

    Trials cannot be combined. But when several beat main, the best of them probably does.
    """
    trials = [experiment for experiment in near_misses if experiment.is_trial and not experiment.tries]
    return _open(trials[:1]) if len(trials) >= thresholds.TRIALS_FOR_A_LOOK else None


def _open_second_try(comparator: Comparator, near_misses: Sequence[Experiment]) -> Open | None:
    """Confirm a strong near miss alone, in case the other members made its combination fail.

    An experiment that is graded promising has already been tried alone.
    """
    for experiment in near_misses:
        is_strong = comparator.screened_gain(experiment) > thresholds.WORTH_A_RUN_SDS * comparator.unit
        if experiment.tries and is_strong and grade(comparator, experiment) is Outcome.NEAR_MISS:
            return _open([experiment])
    return None


def _untried_and_compatible(best_first: Sequence[Experiment]) -> list[Experiment]:
    untried = [experiment for experiment in best_first if not experiment.tries]
    best_trial = next((experiment for experiment in untried if experiment.is_trial), None)
    return [experiment for experiment in untried if not experiment.is_trial or experiment is best_trial]


def _best_first(comparator: Comparator, experiments: Iterable[Experiment]) -> list[Experiment]:
    return sorted((e for e in experiments if e.base.readings), key=comparator.screened_gain, reverse=True)


def _open(members: Sequence[Experiment]) -> Open:
    return Open(tuple(member.id for member in members))
