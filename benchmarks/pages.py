"""How the overview and the job list slow down as a climb grows: python -m benchmarks.pages

Each climb is real up to its baseline. Its experiments are then written straight into a SQLite file, each with a
revision, a run and three model calls, and one in a hundred merges, after five runs. The time is this process's CPU time
for the whole request, so that other work on the machine counts for little. The sizes take turns.
"""

import os
import random
import statistics
import time
from datetime import timedelta

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()

from django.conf import settings  # noqa: E402
from django.core.cache import cache  # noqa: E402
from django.core.management import call_command  # noqa: E402
from django.db import transaction  # noqa: E402
from django.utils import timezone  # noqa: E402

from autolab.climbs.actions import accounts  # noqa: E402
from autolab.climbs.models import Climb, Job, ModelCall, Revision, Run  # noqa: E402
from tests.support.lab import Lab  # noqa: E402
from tests.support.pages import Visitor  # noqa: E402

SIZES = (100, 10_000)
REQUESTS = 15
TARGET = 2


@transaction.atomic
def grow(climb: Climb, size: int) -> None:
    draw, main, level, start = random.Random(0), climb.main, 5.0, timezone.now()
    jobs, runs = [], []
    for number in range(1, size + 1):
        merges, ended_at = number % 100 == 50, start + timedelta(microseconds=number)
        level -= 0.02 * merges
        score = level if merges else level + draw.expovariate(5) - 0.02
        words = {"name": f"Experiment {number}", "idea": "An idea. " * 40, "result": "A result. " * 20}
        job = Job(climb=climb, origin="agent", status="merged" if merges else "discarded", score=score, **words)
        job.ended_at, job.evidence = ended_at, {"gain": level - score}
        job.revision = Revision.objects.create(
            climb=climb, job=job, base=main, became_main_at=ended_at if merges else None
        )
        main = job.revision if merges else main
        alike = {"climb": climb, "job": job, "revision": job.revision, "status": "succeeded", "priority": 0}
        alike |= {"evaluation": climb.evaluation, "hardware_class": climb.reference_class}
        for purpose in ("screen", "confirm", "confirm", "repeat", "repeat")[: 5 if merges else 1]:
            runs.append(Run(**alike, purpose=purpose, seed=1000 + len(runs), score=score + draw.gauss(0, 0.01)))
            job.screen = job.screen or runs[-1]
        jobs.append(job)
    Job.objects.bulk_create(jobs)
    Run.objects.bulk_create(runs)
    call = {"payer": climb.owner, "climb": climb, "attempt": 1, "model": "openai:x", "cost_usd": 0.01}
    ModelCall.objects.bulk_create(ModelCall(**call) for _ in range(3 * size))
    Climb.objects.filter(pk=climb.pk).update(head=main)


def took_ms(visitor: Visitor, path: str, *, is_drawn_afresh: bool) -> float:
    if is_drawn_afresh:
        cache.clear()
    start = time.process_time()
    assert visitor.get(path).status_code == 200
    return 1000 * (time.process_time() - start)


def main() -> None:
    settings.DATA_DIR.mkdir(parents=True, exist_ok=True)
    call_command("migrate", verbosity=0)
    owner, visitors = accounts.add_user("owner"), []
    for size in SIZES:
        lab = Lab(owner, name=f"Of {size}").start()
        grow(lab.climb, size)
        visitors.append(Visitor(owner, f"/climbs/{lab.project}/"))
    cases = {"Overview": ("", False), "Overview, first after a verdict": ("", True), "Jobs": ("jobs/", False)}
    print(f"Median of {REQUESTS} requests, at {SIZES[0]:,} and {SIZES[1]:,} experiments. The target is {TARGET} times.")
    for name, (path, afresh) in cases.items():
        turns = [[took_ms(each, path, is_drawn_afresh=afresh) for each in visitors] for _ in range(REQUESTS + 1)]
        few, many = (statistics.median(times) for times in zip(*turns[1:], strict=True))
        print(f"{name:32} {few:6.1f} ms {many:6.1f} ms {many / few:5.1f} times")


if __name__ == "__main__":
    main()
