"""The same requests on a climb of 100 experiments and on one of 10,000, in this process and on SQLite."""

import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import django
from django.core.cache import cache
from django.core.management import call_command
from django.db import transaction
from django.test import Client

from benchmarks.speed import Figure

SIZES = (100, 10_000)
ROUNDS = 11


def measure(folder: Path, rivals: Path | None) -> Iterator[Figure]:
    small, large = climbs()
    for name in small:
        small[name](), large[name]()
        rounds = [(_time_ms(small[name]), _time_ms(large[name])) for _ in range(ROUNDS)]
        before_ms, after_ms = map(statistics.median, zip(*rounds, strict=True))
        work = f"{name}, at {SIZES[1]:,} experiments over {SIZES[0]}"
        yield Figure(work, after_ms / before_ms, 2, " times", f"{after_ms:.0f} ms against {before_ms:.0f} ms")


def climbs() -> list[dict[str, Callable[[], object]]]:
    django.setup()
    from django.conf import settings

    settings.DATA_DIR.mkdir(parents=True, exist_ok=True)
    call_command("migrate", verbosity=0)
    return list(map(_work_on_a_climb_of, SIZES))


def _work_on_a_climb_of(experiments: int) -> dict[str, Callable[[], object]]:
    from autolab.climbs.accounts.actions import accounts
    from autolab.climbs.models import Climb, Step
    from autolab.research.agent.plan import Planner
    from autolab.research.llm.loop import PROMPT_CHARACTERS
    from benchmarks.speed.history import fill
    from tests.support.lab import Lab, ok

    with transaction.atomic():
        lab = Lab(owner := accounts.add_user(f"owner-{experiments}")).start()
        fill(lab.climb, experiments)
        step = Step.objects.create(climb=lab.climb, kind="plan", status="done")
    browser, page = Client(SERVER_NAME="localhost"), lab.climb.get_absolute_url()
    browser.force_login(owner)

    def show(path: str) -> None:
        assert browser.get(path).status_code == 200

    def plan() -> object:
        step.climb = Climb.objects.get(pk=step.climb_id)
        step.state = {"tree": step.climb.main.tree, "wanted": 2}
        return Planner(step).prompt(PROMPT_CHARACTERS)

    return {
        "`status`": lab.status,
        "`log`": lambda: ok(lab.api.get(f"{lab.route}jobs/")),
        "The overview": lambda: show(page),
        "The overview, with its chart drawn afresh": lambda: (cache.clear(), show(page)),
        "The job list": lambda: show(f"{page}jobs/"),
        "The planner's prompt": plan,
        "`start`, and its advance step": lambda: (lab.post("start/"), lab.work()),
    }


def _time_ms(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - started)
