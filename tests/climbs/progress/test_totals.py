"""The running totals must agree with a count of every row, whatever changes and whenever the sweep comes."""

import random
from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from autolab.climbs.billing.actions import spending
from autolab.climbs.core.totals import job_counts, model_cost_usd
from autolab.climbs.engine.actions import sweep, totalling
from autolab.climbs.models import Job, ModelCall
from autolab.climbs.progress.queries.score_history import Timeline
from tests.support.lab import Lab, ok
from tests.support.recounts import check_against_a_recount


@pytest.mark.parametrize("seed", range(2))
def test_totals_are_exact_after_any_changes(lab, owner, teammate, monkeypatch, seed):
    monkeypatch.setattr(totalling, "BATCH", 2)
    monkeypatch.setattr(totalling, "MOST_BATCHES", 2)
    chance, climbs, calls, jobs = random.Random(seed), [lab.climb, Lab(owner, name="Other").climb], [], []

    def cost():
        return chance.choice([None, Decimal(0), Decimal(chance.randrange(10**7)) / 10**6, Decimal("0.000001")])

    def call():
        holders = {"payer": chance.choice([owner, teammate]), "climb": chance.choice(climbs)}
        calls.append(ModelCall.objects.create(**holders, attempt=1, cost_usd=cost()))

    def settle():
        spending.settle(chance.choice(calls), cost())

    def add_job():
        """Servers' clocks may disagree, so it can end before the last one did, or at the same time."""
        climb, status = chance.choice(climbs), chance.choice(["discarded", "failed", "cancelled", "queued"])
        ended_at = None if status == "queued" else climb.created_at + timedelta(seconds=chance.randrange(-1, 6))
        facts = {"origin": chance.choice(["agent", "tuner", "revert"]), "kind": chance.choice(Job.Kind.values)}
        jobs.append(Job.objects.create(climb=climb, status=status, ended_at=ended_at, **facts))

    def end_job():
        chosen = Job.objects.filter(pk=chance.choice(jobs).pk)
        chosen.filter(ended_at=None).update(ended_at=timezone.now())
        chosen.update(status="inconclusive")

    def total():
        totalling.catch_up(chance.choice(climbs).id)

    call(), add_job()
    for _ in range(60):
        for action in chance.choices([call, settle, add_job, add_job, end_job, total], k=2):
            action()
        check_against_a_recount(chance.choice(climbs))
    ok(lab.api.delete(f"/api/v1/climbs/{climbs[1]}/"))
    check_against_a_recount(climbs[0])


def test_the_sweep_leaves_no_ended_job_or_call_to_be_counted_again(lab, owner):
    ModelCall.objects.create(payer=owner, climb=lab.climb, attempt=1, cost_usd=Decimal("0.25"))
    assert totalling.climbs_behind() == [lab.climb.id]
    sweep.sweep()
    assert totalling.climbs_behind() == []
    assert (model_cost_usd(owner), job_counts(lab.climb)) == (0.25, {("merged", "experiment", "baseline"): 1})


def test_a_new_verdict_does_not_have_the_earlier_ones_read_again(lab, django_assert_max_num_queries):
    lab.outcome({"a.py": "LOSS = 1.0\n"})
    Timeline(lab.climb)
    climb = lab.outcome({"a.py": "LOSS = 2.0\n"}) and lab.climb
    with django_assert_max_num_queries(4):
        assert len(Timeline(climb)) == 2
