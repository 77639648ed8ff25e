"""Checking what is totalled or remembered of a climb against reading every row."""

from collections import Counter

from autolab.climbs.core.totals import job_counts, model_cost_usd
from autolab.climbs.experiments.queries.main_history import main_histories, main_history
from autolab.climbs.progress.queries.score_history import Timeline, levels_of, levels_read_afresh, with_verdicts


def check_against_a_recount(climb):
    assert job_counts(climb) == Counter(climb.jobs.values_list("status", "kind", "origin"))
    for holder in (climb, climb.owner):
        assert model_cost_usd(holder) == sum(call.cost_usd or 0 for call in holder.model_calls.all())
    assert vars(main_history(climb)) == vars(main_histories([climb])[climb.id])
    assert levels_of([climb]) == levels_read_afresh([climb])
    reset = climb.events.filter(kind="measured_afresh").last() or climb
    ended = list(with_verdicts(climb).filter(ended_at__gt=reset.created_at).values_list("id", flat=True))
    timeline = Timeline(climb)
    assert [tried.id for tried in timeline.tried(range(1, len(timeline) + 1))] == ended
    assert timeline._numbers == {job: number for number, job in enumerate(ended, 1)}
