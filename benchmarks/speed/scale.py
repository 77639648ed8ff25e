"""The same requests on a climb of 100 experiments and on one of 100,000, in this process and on SQLite."""

import random
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import django
from django.core.cache import cache
from django.core.management import call_command
from django.db import transaction
from django.test import Client
from django.utils import timezone

from benchmarks.speed import Figure

if TYPE_CHECKING:
    from tests.support.lab import Lab

SIZES = (100, 100_000)
ROUNDS = 11


class Work(NamedTuple):
    timed: Callable[[], object]
    before: Callable[[], object] = lambda: None


def measure(folder: Path, rivals: Path | None) -> Iterator[Figure]:
    django.setup()
    from django.conf import settings

    settings.DATA_DIR.mkdir(parents=True, exist_ok=True)
    call_command("migrate", verbosity=0)
    small, large = (work_on(_climb_of(experiments)) for experiments in SIZES)
    for name in small:
        _time_ms(small[name]), _time_ms(large[name])
        rounds = [(_time_ms(small[name]), _time_ms(large[name])) for _ in range(ROUNDS)]
        before_ms, after_ms = map(statistics.median, zip(*rounds, strict=True))
        work = f"{name}, at {SIZES[1]:,} experiments over {SIZES[0]}"
        yield Figure(work, after_ms / before_ms, 2, " times", f"{after_ms:.0f} ms against {before_ms:.0f} ms")


def _climb_of(experiments: int) -> "Lab":
    from autolab.climbs.accounts.actions import accounts
    from benchmarks.speed.history import fill
    from tests.support.lab import Lab

    with transaction.atomic():
        lab = Lab(accounts.add_user(f"owner-{experiments}")).start()
        fill(lab.climb, experiments)
    return lab


def work_on(lab: "Lab") -> dict[str, Work]:
    from autolab.climbs.models import Climb, Step
    from autolab.research.agent.plan import Planner
    from autolab.research.llm.loop import PROMPT_CHARACTERS
    from benchmarks.speed.history import add
    from tests.support.lab import ok

    climb, chance = lab.climb, random.Random(2)
    step = Step.objects.create(climb=climb, kind="plan", status="done")
    browser, page = Client(SERVER_NAME="localhost"), climb.get_absolute_url()
    browser.force_login(climb.owner)

    def showing(path: str) -> Callable[[], None]:
        def show() -> None:
            assert browser.get(path).status_code == 200

        return show

    def plan() -> object:
        step.climb = Climb.objects.get(pk=step.climb_id)
        step.state = {"tree": step.climb.main.tree, "wanted": 2}
        return Planner(step).prompt(PROMPT_CHARACTERS)

    def ending(status: str) -> Callable[[], object]:
        return lambda: (add(climb.id, [(status, timezone.now())], chance), cache.clear())

    return {
        "`status`": Work(lab.status),
        "`log`": Work(lambda: ok(lab.api.get(f"{lab.route}jobs/"))),
        "The list of climbs": Work(showing("/")),
        "A climb's card in it": Work(showing(f"{page}card/")),
        "The overview": Work(showing(page)),
        "The job list": Work(showing(f"{page}jobs/")),
        "An experiment's page": Work(showing(climb.jobs.filter(status="merged").last().get_absolute_url())),
        "The planner's prompt": Work(plan),
        "`start`, and its advance step": Work(lambda: (lab.post("start/"), lab.work())),
        "The overview, just after a verdict": Work(showing(page), before=ending("discarded")),
        "The overview, just after a merge": Work(showing(page), before=ending("merged")),
        "`status`, just after a merge": Work(lab.status, before=ending("merged")),
    }


def _time_ms(work: Work) -> float:
    work.before()
    started = time.perf_counter()
    work.timed()
    return 1000 * (time.perf_counter() - started)
