"""A climb's first page: where it stands, what the agent is doing, and what it has found."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from django.core.cache import cache
from django.db.models import Max
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from autolab.climbs.engine.actions import lifecycle
from autolab.climbs.experiments.actions import final_test
from autolab.climbs.experiments.queries.backlog import queue_of
from autolab.climbs.experiments.queries.final_test import FinalTest, final_test_of
from autolab.climbs.fleet.queries import dispatch
from autolab.climbs.models import Job, Run
from autolab.climbs.progress.queries import score_history
from autolab.climbs.progress.queries.status import Status, status_of
from autolab.climbs.progress.queries.trade_offs import trade_offs
from autolab.climbs.progress.rules.headline import Headline, headline
from autolab.climbs.settings.actions import climbs
from autolab.site.charts import comparison
from autolab.site.charts.progress import ProgressChart
from autolab.site.charts.view import View
from autolab.site.pages.base import ClimbPage
from autolab.site.pages.jobs import ACTIVE, listed

ROWS = 5
KEEP_S = 600


@dataclass(frozen=True)
class Findings:
    chart: SafeString | None
    latest_merges: list[tuple[int, Job]]
    """The latest merges, each with its number on the chart."""
    earlier: int
    """How many experiments were scored under an earlier definition of the score."""


class Overview(ClimbPage):
    template, section = "overview/page.html", "overview"
    parts = ["overview/summary.html", "overview/chart.html", "overview/results.html", "overview/jobs.html"]

    def refresh_s(self, part: str) -> float:
        return {"overview/chart.html": 4, "overview/results.html": 10}.get(part, 2)

    @cached_property
    def status(self) -> Status:
        return status_of(self.climb)

    @property
    def headline(self) -> Headline | None:
        return headline(self.status.baseline, self.status.best, self.climb.direction)

    @property
    def tally(self) -> score_history.Tally:
        return self.status.tally

    @cached_property
    def slots(self) -> dict[str, int]:
        busy = self.climb.runs.filter(status=Run.Status.RUNNING).count()
        online = sum(attachment.node.is_online for attachment in self.status.nodes)
        return {"busy": busy, "all": max(busy, dispatch.slot_count(self.climb)), "nodes": online}

    @cached_property
    def under_way(self) -> list[Job]:
        active = list(listed(self.climb.jobs.open(*ACTIVE))[: 2 * ROWS])
        return active + list(listed(queue_of(self.climb))[:ROWS])[: max(0, ROWS - len(active))]

    @cached_property
    def latest(self) -> list[Job]:
        return list(listed(self.climb.jobs.filter(ended_at__isnull=False).order_by("-ended_at"))[:ROWS])

    @cached_property
    def findings(self) -> Findings:
        """The chart and the latest merges, cached until something that they show changes."""
        climb = self.climb
        verdict = climb.jobs.aggregate(latest=Max("ended_at"))["latest"]
        repeats = Run.objects.filter(revision=climb.head_id).exclude(score=None).count()
        facts = climb.id, climb.evaluation, climb.baseline_id, climb.head_id, verdict, repeats, self._zoom()
        key = f"findings:{hashlib.sha256(repr(facts).encode()).hexdigest()}"
        found: Findings | None = cache.get_or_set(key, self._findings, KEEP_S)
        assert found
        return found

    def _zoom(self) -> dict[str, int]:
        given = {end: self.request.GET.get(end, "") for end in ("first", "last")}
        return {end: int(text) for end, text in given.items() if text.isdecimal() and len(text) < 10}

    def _findings(self) -> Findings:
        climb = self.climb
        if not (levels := score_history.levels_of([climb])[climb.id]):
            return Findings(None, [], 0)
        timeline = score_history.Timeline(climb)
        view, noise = View(len(timeline), **self._zoom()), self.status.noise or 0
        tried, starts = timeline.tried(view.drawn), timeline.starts(levels)
        chart = ProgressChart(view, tried, levels, starts, climb.policy.direction, noise)
        html = render_to_string("charts/progress.html", self.layout() | {"chart": chart, "view": view})
        return Findings(html, _latest_merges(levels), max(0, self.tally.verdicts.total() - len(timeline)))

    @property
    def trade_offs(self) -> list[comparison.TradeOff]:
        charts = []
        for goal, spots in trade_offs(self.climb).items():
            tried, mains = ([comparison.Point(*spot) for spot in each] for each in spots)
            charts += [comparison.trade_off(goal, tried, mains, self.status.noise or 0)] if mains else []
        return charts

    @property
    def final_test(self) -> FinalTest:
        return final_test_of(self.climb)

    def do_final(self) -> None:
        final_test.request(self.user, self.climb)

    def do_start(self) -> None:
        lifecycle.start(self.user, self.climb)

    def do_stop(self) -> None:
        lifecycle.stop(self.user, self.climb)

    def do_stop_now(self) -> None:
        lifecycle.stop(self.user, self.climb, now=True)

    def do_autogen(self) -> None:
        climbs.change_settings(self.user, self.climb, {"autogen": self.request.POST.get("autogen") == "on"})


def _latest_merges(levels: list[score_history.Level]) -> list[tuple[int, Job]]:
    latest = list(islice(((each.merge.number, each.merge.id) for each in reversed(levels) if each.merge), 2 * ROWS))
    jobs = Job.objects.in_bulk([job_id for _, job_id in latest])
    return [(number, jobs[job_id]) for number, job_id in latest]
