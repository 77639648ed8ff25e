"""The score against each secondary goal, for main's revisions and the latest experiments."""

from collections import defaultdict
from statistics import fmean
from typing import NamedTuple

from django.db.models import Q

from autolab.climbs.experiments.queries.metrics import values_in
from autolab.climbs.experiments.queries.samples import comparable_runs
from autolab.climbs.models import Climb, Revision, Run

MOST_RUNS = 600


class Spot(NamedTuple):
    value: float
    score: float
    name: str


def trade_offs(climb: Climb) -> dict[str, tuple[list[Spot], list[Spot]]]:
    """For each goal, the experiments that never became main, and then main's revisions in order."""
    if not climb.secondary_goals or climb.baseline is None:
        return {}
    runs = comparable_runs(climb).defer(None).defer("series", "by_step").filter(hardware_class=climb.reference_class)
    runs = runs.filter(unmet=[]).exclude(score=None).select_related("revision__job")
    runs = runs.filter(Q(revision=climb.baseline) | Q(revision__gt=climb.baseline.pk))
    by_revision: defaultdict[Revision, list[Run]] = defaultdict(list)
    for run in {*runs.filter(revision__became_main_at__isnull=False), *runs.order_by("-seed")[:MOST_RUNS]}:
        by_revision[run.revision].append(run)
    in_order = sorted(by_revision, key=lambda revision: revision.became_main_at or revision.created_at)

    def spots(goal: str, *, of_main: bool) -> list[Spot]:
        values = {each: values_in(by_revision[each], goal) for each in in_order if bool(each.became_main_at) is of_main}
        return [
            Spot(
                fmean(found),
                fmean(run.score or 0 for run in by_revision[each]),
                each.job.name if each.job else "Baseline",
            )
            for each, found in values.items()
            if found
        ]

    return {goal: (spots(goal, of_main=False), spots(goal, of_main=True)) for goal in climb.secondary_goals}
