"""A long history, written straight into the record: for each experiment, what a night with a model leaves."""

import random
from dataclasses import asdict
from datetime import datetime, timedelta
from decimal import Decimal

from django.db import transaction
from django.utils import timezone

from autolab.climbs.engine.actions import totalling
from autolab.climbs.models import Climb, Event, Job, ModelCall, Revision, Run, Step
from autolab.climbs.verdicts.decisions import Evidence

ENDINGS = {"discarded": 62, "inconclusive": 20, "failed": 12, "merged": 6}
PROSE = "Scale the residual branch by its depth, so that early layers keep their gradient in a long run. "
AT_ONCE = 2000
CURVE = {"loss": [[step, 9 - step / 25] for step in range(100)]}


def fill(climb: Climb, experiments: int) -> None:
    """One experiment a minute, up to now. The sweep has had time to total them."""
    chance, began_at = random.Random(1), timezone.now() - timedelta(minutes=experiments + 1)
    Revision.objects.filter(pk=climb.baseline_id).update(became_main_at=began_at)
    Job.objects.filter(climb=climb).update(ended_at=began_at)
    Climb.objects.filter(pk=climb.pk).update(created_at=began_at, started_at=began_at)
    statuses = chance.choices(*zip(*ENDINGS.items(), strict=True), k=experiments)
    endings = [(status, began_at + timedelta(minutes=number)) for number, status in enumerate(statuses, 1)]
    for start in range(0, experiments, AT_ONCE):
        add(climb.id, endings[start : start + AT_ONCE], chance)
    while climb.id in totalling.climbs_behind():
        totalling.catch_up(climb.id)


@transaction.atomic
def add(climb_id: str, endings: list[tuple[str, datetime]], chance: random.Random) -> None:
    """Add experiments that ended in these ways, at these times."""
    climb = Climb.objects.get(pk=climb_id)
    rows: dict[type, list] = {model: [] for model in (Job, Revision, Run, Step, ModelCall, Event)}
    main, seed = climb.main, climb.last_seed
    loss = main.job.score if main.job else 5.0
    for number, (status, at) in enumerate(endings, Revision.objects.order_by("-id")[0].id + 1):
        score = None if status == "failed" else loss + (-0.002 if status == "merged" else abs(chance.gauss(0, 0.1)))
        texts = {"name": f"Idea {number}", "idea": 2 * PROSE, "result": PROSE, "notes": 3 * PROSE}
        job = Job(climb=climb, origin="agent", status=status, score=score, created_at=at, ended_at=at, **texts)
        code = {"commit": main.commit, "tree": main.tree, "structure": main.structure, "run_command": main.run_command}
        code["prep_command"] = f"true {number}"  # So that its code is its own, with no commit to write.
        job.revision = Revision(id=number, climb=climb, job=job, base=main, created_at=at, **code)
        purposes = ["screen", *["confirm"] * (2 if status in ("merged", "inconclusive") else 0)]
        purposes += ["repeat"] * (2 if status == "merged" else 0)
        runs = [_run(job, purpose, seed := seed + 1, chance) for purpose in purposes]
        steps = [Step(climb=climb, job=job, kind=kind, status="done", created_at=at) for kind in ("code", "analyze")]
        paid = {"payer": climb.owner, "climb": climb, "attempt": 1, "is_settled": True, "cost_usd": Decimal("0.01")}
        calls = [ModelCall(step=step, model="anthropic:model", **paid) for step in 2 * steps]
        job.screen = runs[0]
        if score:
            evidence = Evidence((score,), (loss,) * 5, loss - score, None, noise=0.001)
            job.evidence = asdict(evidence) | {"metric": climb.metric, "evaluation": climb.evaluation}
        if status == "merged":
            main, loss, job.revision.became_main_at = job.revision, score, at
            rows[Event].append(Event(climb=climb, kind="new_best", created_at=at))
        for row in (job, job.revision, *runs, *steps, *calls):
            rows[type(row)].append(row)
    for model, made in rows.items():
        model.objects.bulk_create(made, batch_size=500)
    Climb.objects.filter(pk=climb.pk).update(head=main, last_seed=seed)


def _run(job: Job, purpose: str, seed: int, chance: random.Random) -> Run:
    climb, at = job.climb, job.created_at
    score = job.score and job.score + chance.gauss(0, 0.001)
    ending = {"status": "succeeded", "ending": "scored"} if score else {"status": "failed", "ending": "crashed"}
    times = dict.fromkeys(["created_at", "claimed_at", "started_at", "finished_at", "ended_at"], at)
    facts = {"evaluation": climb.evaluation, "hardware_class": climb.reference_class, "priority": 0, "attempt": 1}
    what = {"climb": climb, "job": job, "revision": job.revision, "purpose": purpose, "seed": seed}
    return Run(score=score, series=CURVE, **what, **ending, **times, **facts)
