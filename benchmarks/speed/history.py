"""A long history, written straight into the record: for each experiment, what a night with a model leaves."""

import random
from dataclasses import asdict
from datetime import timedelta
from decimal import Decimal

from django.utils import timezone

from autolab.climbs.models import Climb, Event, Job, ModelCall, Revision, Run, Step
from autolab.climbs.verdicts.decisions import Evidence

ENDINGS = {"discarded": 62, "inconclusive": 20, "failed": 12, "merged": 6}
PROSE = "Scale the residual branch by its depth, so that early layers keep their gradient in a long run. "
CURVE = {"loss": [[step, 9 - step / 25] for step in range(100)]}


def fill(climb: Climb, experiments: int) -> None:
    chance, now = random.Random(1), timezone.now()
    rows: dict[type, list] = {model: [] for model in (Job, Revision, Run, Step, ModelCall, Event)}
    main, loss, seed = climb.main, 5.0, climb.last_seed
    next_id = Revision.objects.order_by("-id")[0].id + 1
    for number in range(experiments):
        at, (status,) = (
            now - timedelta(minutes=experiments - number),
            chance.choices(*zip(*ENDINGS.items(), strict=True)),
        )
        score = None if status == "failed" else loss + (-0.002 if status == "merged" else abs(chance.gauss(0, 0.1)))
        texts = {"name": f"Idea {number}", "idea": 2 * PROSE, "result": PROSE, "notes": 3 * PROSE}
        job = Job(climb=climb, origin="agent", status=status, score=score, created_at=at, ended_at=at, **texts)
        code = {"commit": main.commit, "tree": main.tree, "structure": main.structure, "run_command": main.run_command}
        job.revision = Revision(id=next_id + number, climb=climb, job=job, base=main, created_at=at, **code)
        purposes = ["screen", *["confirm"] * (2 if status in ("merged", "inconclusive") else 0)]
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
    began_at = now - timedelta(minutes=experiments + 1)
    Revision.objects.filter(pk=climb.baseline_id).update(became_main_at=began_at)
    Climb.objects.filter(pk=climb.pk).update(head=main, last_seed=seed, created_at=began_at, started_at=began_at)


def _run(job: Job, purpose: str, seed: int, chance: random.Random) -> Run:
    climb, at = job.climb, job.created_at
    score = job.score and job.score + chance.gauss(0, 0.001)
    ending = {"status": "succeeded", "ending": "scored"} if score else {"status": "failed", "ending": "crashed"}
    times = dict.fromkeys(["created_at", "claimed_at", "started_at", "finished_at", "ended_at"], at)
    facts = {"evaluation": climb.evaluation, "hardware_class": climb.reference_class, "priority": 0, "attempt": 1}
    what = {"climb": climb, "job": job, "revision": job.revision, "purpose": purpose, "seed": seed}
    return Run(score=score, series=CURVE, **what, **ending, **times, **facts)
