"""The /metrics route for Prometheus. Every figure comes from the database, so all web processes answer alike."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from django.conf import settings
from django.db.models import Count, Min, QuerySet, Sum
from django.http import HttpRequest, HttpResponse
from django.urls import path
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from autolab.climbs.core import disk, storage, timings
from autolab.climbs.models import Climb, Job, Machine, ModelCall, Node, Pulse, Run, Step, Storage, Timing

Handler = Callable[[HttpRequest], HttpResponse]


def time_requests(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        started = time.monotonic()
        response = get_response(request)
        route = request.resolver_match.route if request.resolver_match else "unknown"
        timings.observe_request(route, response.status_code, time.monotonic() - started)
        return response

    return middleware


class _Lab(Collector):
    def __init__(self) -> None:
        climbs = Climb.objects.values_list("pk", "owner__username", "slug")
        self._climbs = {pk: f"{owner}/{slug}" for pk, owner, slug in climbs}

    def collect(self) -> Iterator[Metric]:
        yield from self._queues()
        yield from self._spending()
        yield from _slots()
        yield from _server()
        yield _histogram(Timing.Of.REQUEST, "Time until a response begins.", ["route", "status"])
        yield _histogram(Timing.Of.STEP, "Time that a worker spent on a step, in one go.", ["kind"])

    def _queues(self) -> Iterator[Metric]:
        jobs = Job.objects.filter(climb__in=list(self._climbs), status__in=Job.BACKLOG)
        yield self._by_climb("queued_experiments", "Experiments that have yet to run.", jobs, Count("*"))
        runs = Run.objects.filter(status=Run.Status.READY)
        yield self._by_climb("queued_runs", "Runs that wait for a slot.", runs, Count("*"))
        steps = _totals(Step.objects.filter(status=Step.Status.WAITING), "kind", Count("*"))
        counts = ((kind, steps.get(kind, 0)) for kind in Step.Kind.values)
        yield _gauge("queued_steps", "Steps that wait for a worker, a node or a retry.", "kind", counts)

    def _spending(self) -> Iterator[Metric]:
        """Gauges, since a call counts at its worst-case cost until it ends."""
        calls, machines = ModelCall.objects.all(), Machine.objects.all()
        yield self._by_climb("model_cost_usd", "Spent on model calls so far.", calls, Sum("cost_usd"))
        yield self._by_climb("machine_cost_usd", "Spent on machines so far.", machines, Sum("cost_usd"), "pool__climb")

    def _by_climb(self, name: str, about: str, rows: QuerySet[Any], total: Any, field: str = "climb") -> Metric:
        found = _totals(rows, field, total)
        climbs = [*self._climbs.items(), *[(None, "deleted")] * (None in found)]
        return _gauge(name, about, "climb", ((project, found.get(pk) or 0) for pk, project in climbs))


def _slots() -> Iterator[Metric]:
    online = Node.objects.filter(seen_at__gte=Node.online_since())
    totals, busy = online.aggregate(nodes=Count("*"), slots=Sum("slots")), Run.objects.filter(status=Run.Status.RUNNING)
    yield GaugeMetricFamily("autolab_online_nodes", "Nodes that are online.", totals["nodes"])
    yield GaugeMetricFamily("autolab_slots", "The slots of those nodes.", totals["slots"] or 0)
    yield GaugeMetricFamily("autolab_busy_slots", "Those that hold a run.", busy.filter(node__in=online).count())


def _server() -> Iterator[Metric]:
    now = timezone.now()
    ages = ((part, (now - at).total_seconds()) for part, at in _totals(Pulse.objects.all(), "name", Min("at")).items())
    yield _gauge("heartbeat_age_seconds", "Time since a part of the server was heard from.", "part", ages)
    used = _totals(Storage.objects.all(), "climb__owner__username", storage.TOTAL)
    yield _gauge("storage_bytes", "The disk space that a user's climbs take.", "user", used.items())
    yield GaugeMetricFamily("autolab_disk_free_bytes", "Free space on the server's disk.", disk.free_bytes())


def _totals(rows: QuerySet[Any], field: str, total: Any) -> dict[Any, Any]:
    return dict(rows.order_by().values_list(field).annotate(total=total))


def _gauge(name: str, about: str, label: str, values: Iterable[tuple[str, Any]]) -> Metric:
    gauge = GaugeMetricFamily(f"autolab_{name}", about, labels=[label])
    for key, value in values:
        gauge.add_metric([key], float(value))
    return gauge


def _histogram(of: Timing.Of, about: str, labels: list[str]) -> Metric:
    series = defaultdict(list)
    for row in Timing.objects.filter(of=of).order_by("name", "status"):
        series[row.name, row.status].append(row)
    histogram = HistogramMetricFamily(f"autolab_{of}_duration_seconds", about, labels=labels)
    bounds = {**{str(float(bound)): bound for bound in timings.BOUNDS_S[of]}, "+Inf": float("inf")}
    for key, rows in series.items():
        buckets = [(le, sum(row.count for row in rows if row.bound_s <= bound)) for le, bound in bounds.items()]
        histogram.add_metric(key[: len(labels)], buckets, sum(row.total_s for row in rows))
    return histogram


@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    if not settings.METRICS_TOKEN:
        return _refuse(404, "Metrics are off. Start the server with AUTOLAB_METRICS_TOKEN.")
    if not constant_time_compare(request.headers.get("Authorization", ""), f"Bearer {settings.METRICS_TOKEN}"):
        return _refuse(401, "Send AUTOLAB_METRICS_TOKEN as a bearer token.", {"WWW-Authenticate": "Bearer"})
    return HttpResponse(generate_latest(_Lab()), content_type=CONTENT_TYPE_PLAIN_0_0_4)


def _refuse(status: int, why: str, headers: dict[str, str] | None = None) -> HttpResponse:
    return HttpResponse(f"{why}\n", status=status, content_type="text/plain", headers=headers)


urlpatterns = [path("metrics", metrics)]
