"""Quick health checks, from the database and the disk alone, and the /healthz route."""

import contextlib
import threading
import time
from dataclasses import asdict

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import close_old_connections, connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import path
from django.views.decorators.http import require_safe

from autolab.climbs.core import disk, timings
from autolab.climbs.steps.actions import heartbeats
from autolab.climbs.steps.actions.heartbeats import Component
from autolab.common.figures import size_in_words
from autolab.common.findings import Finding

_started_at = time.monotonic()


def start_heartbeat() -> None:
    """Nodes renew their leases through this process, so the sweep must know when it was down."""
    threading.Thread(target=_record_heartbeats, name="heartbeat", daemon=True).start()


def _record_heartbeats() -> None:
    while True:
        with contextlib.suppress(DatabaseError):
            heartbeats.record(Component.WEB)
            timings.flush()
        close_old_connections()
        time.sleep(settings.SWEEP_S)


def findings() -> list[Finding]:
    try:
        silences = {part: heartbeats.silence_s(part) for part in Component}
    except DatabaseError:
        return [Finding.failed("database", "It does not answer.", "Start it, and check AUTOLAB_DATABASE_URL.")]
    database = Finding.ok("database", f"{connection.display_name} answers.")
    if disk.is_full():  # No heartbeat can be written then, so missing ones would mislead.
        return [database, Finding.failed("disk", "It is full.", "Free some space, and work resumes by itself.")]
    workers = _workers(silences)
    disk_space = Finding.ok("disk", f"{size_in_words(disk.free_bytes())} free.")
    return [database, disk_space, workers, _beat(silences[Component.SWEEP], workers)]


def _is_stalled(silence_s: float | None) -> bool:
    is_starting = time.monotonic() - _started_at < settings.RUN_LEASE_S
    return not is_starting and (silence_s is None or silence_s > settings.STALLED_AFTER_S)


def _since(silence_s: float | None) -> str:
    return "yet" if silence_s is None else f"for {silence_s:,.0f} s"


def _workers(silences: dict[Component, float | None]) -> Finding:
    for queue in (Component.QUICK, Component.THINKING):
        if _is_stalled(silences[queue]):
            advice = "Check the broker, then restart `autolab server`, or start `autolab server --only worker`."
            return Finding.failed(
                "workers", f"No {queue} worker has taken a message {_since(silences[queue])}.", advice
            )
    is_heard = all(_is_recent(silences[queue]) for queue in (Component.QUICK, Component.THINKING))
    return Finding.ok("workers", "They take messages from both queues.") if is_heard else _starting("workers")


def _beat(silence_s: float | None, workers: Finding) -> Finding:
    if _is_recent(silence_s):
        return Finding.ok("beat", "It schedules the sweep.")
    if not _is_stalled(silence_s):
        return _starting("beat")
    if workers.status == "failed":
        return Finding.off("beat", "It cannot be checked without the workers.")
    advice = "Restart `autolab server`, or start `autolab server --only beat`."
    return Finding.failed("beat", f"It has scheduled no sweep {_since(silence_s)}.", advice)


def _is_recent(silence_s: float | None) -> bool:
    return silence_s is not None and silence_s <= settings.STALLED_AFTER_S


def _starting(name: str) -> Finding:
    return Finding.off(name, "Not heard from, but the server has only just started.", "Check again in a minute.")


@require_safe
def health(request: HttpRequest) -> HttpResponse:
    """With `?only=web`, for a load balancer: whether this process can answer requests."""
    failed = [found for found in findings() if found.status == "failed"]
    if request.GET.get("only") == "web":
        failed = [found for found in failed if found.name == "database"]
    body = {"status": "failed" if failed else "ok", "problems": [asdict(found) for found in failed]}
    return JsonResponse(body, status=503 if failed else 200)


urlpatterns = [path("healthz", health)]
