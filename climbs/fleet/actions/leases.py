"""A node's lease on a run: claiming it, renewing it, appending to the log, and finishing or losing the run.

A run keeps the same row throughout. Each claim increments its attempt number, and a node's write is accepted only if it
names the latest attempt.
"""

import fcntl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any, BinaryIO

from django.conf import settings
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from autolab.climbs.core.errors import Fenced
from autolab.climbs.core.locks import from_now, locked, update
from autolab.climbs.fleet.actions import isolation, lost_runs, node_health
from autolab.climbs.fleet.queries import dispatch
from autolab.climbs.fleet.rules import silence
from autolab.climbs.fleet.rules.placement import Placement
from autolab.climbs.models import Artifact, Attachment, Climb, Job, Node, Run
from autolab.climbs.steps.actions.steps import advance_soon
from autolab.climbs.verdicts.snapshot import Purpose
from autolab.common.errors import Refused
from autolab.common.files import is_safe_path
from autolab.common.protocol import MAX_LOG_BYTES, Ending
from autolab.scores.hiding import hide_values
from autolab.scores.measurement import Measurement
from autolab.scores.names import is_counter

_NOT_COLUMNS = ("measurement", "environment", "kept", "dropped", "began")


@dataclass(frozen=True)
class Report:
    ending: str
    detail: str = ""
    exit_code: int | None = None
    started_at: datetime | None = None
    finished_at: datetime | None = None
    interpreter: str = ""
    sandbox: str = ""
    peak_memory_mb: float | None = None
    peak_gpu_memory_mb: float | None = None
    gpu_utilization: float | None = None
    measurement: Measurement = field(default_factory=Measurement)
    environment: Mapping[str, Any] | None = None
    warnings: list[str] = field(default_factory=list)
    data_writes: list[str] = field(default_factory=list)
    outside_writes: list[str] = field(default_factory=list)
    links: list[dict[str, str]] = field(default_factory=list)
    kept: list[dict[str, Any]] = field(default_factory=list)
    dropped: list[dict[str, Any]] = field(default_factory=list)
    began: bool | None = None
    """Whether any of the run's commands started. Older nodes do not say."""
    log_end: str | None = None


def requeue(run: Run) -> None:
    with locked(run.climb_id):
        if Run.objects.filter(pk=run.pk, attempt=run.attempt, status=Run.Status.RUNNING).exists():
            _set_running(run, False)


def lose(run: Run) -> None:
    """Queue a run again because its node does not know that it has it."""
    with locked(run.climb_id):
        if running := Run.objects.filter(pk=run.pk, attempt=run.attempt, status=Run.Status.RUNNING).first():
            _lose(running, "no longer had it when it next asked for work")


def _lose(run: Run, how: str) -> None:
    _set_running(run, False)
    lost_runs.count(run, how)
    if run.purpose == Purpose.CHECK and run.losses >= Run.MAX_LOSSES:  # A check tests the machine, so it fails.
        _store(run, Report(Ending.MACHINE_FAULT, run.detail))


def take(node: Node, climb_id: str, run_id: str, placement: Placement) -> Run | None:
    with locked(climb_id) as climb:
        run = dispatch.ready_runs().filter(pk=run_id).select_related("revision", "job").first()
        if run:
            run.climb, now = climb, timezone.now()
            update(run, node=node, attempt=run.attempt + 1, hardware_class=placement.hardware_class, claimed_at=now)
            run.log_path.unlink(missing_ok=True)  # A restored backup may already have a log for this attempt.
            _set_running(run, True)
        return run


def _set_running(run: Run, running: bool) -> None:
    status, lease = (Run.Status.RUNNING, from_now(settings.RUN_LEASE_S)) if running else (Run.Status.READY, None)
    update(run, status=status, lease_expires_at=lease)
    if not running and run.claimed_at and run.node and run.node.ends_at:
        # Record how long it ran. Otherwise a run that is longer than any allocation would waste one after another.
        ran_s = (min(timezone.now(), run.node.ends_at) - run.claimed_at).total_seconds()
        update(run, outlasted_s=max(run.outlasted_s, ran_s))
    if run.job_id and run.job and run.job.status in (Job.Status.READY, Job.Status.RUNNING):
        busy = run.job.runs.filter(status=Run.Status.RUNNING).exists()
        update(run.job, status=Job.Status.RUNNING if busy else Job.Status.READY)


def silent_runs() -> QuerySet[Run]:
    """The runs whose lease has not been renewed for half of its length."""
    return Run.objects.filter(status=Run.Status.RUNNING, lease_expires_at__lt=from_now(settings.RUN_LEASE_S / 2))


def expire(run: Run) -> None:
    """Requeue a run whose node has been silent for too long. The node can resume it, until another one claims it."""
    with locked(run.climb_id):
        if (silent := silent_runs().filter(pk=run.pk).first()) and _is_overdue(silent):
            _lose(silent, "went silent while running it")


def _is_overdue(run: Run) -> bool:
    assert run.lease_expires_at
    lease_s, node = settings.RUN_LEASE_S, run.node
    heard_at = run.lease_expires_at - timedelta(seconds=lease_s)
    may_return = node and node.seen_at and node.time_left_s > 0
    ran_s = (heard_at - (run.claimed_at or heard_at)).total_seconds() if may_return else 0
    # Another node must have been heard since. If none was, the fault may lie with the server's own network.
    has_replacement = dispatch.has_free_node_for(run, heard_since=heard_at + timedelta(seconds=lease_s / 12))
    return heard_at < from_now(-silence.patience_s(ran_s, lease_s, has_replacement=has_replacement))


def _claimed_by(node: Node, run_id: str, attempt: int) -> QuerySet[Run]:
    return Run.objects.filter(pk=run_id, node=node, attempt=attempt, climb__nodes=node, claimed_at__isnull=False)


@contextmanager
def run_transaction(node: Node, run_id: str, attempt: int) -> Iterator[tuple[Climb, Run]]:
    """Lock the climb for a node's write to a run. Raises Fenced if the node no longer owns this attempt.

    If the lease had expired but nobody else has claimed the run, the node gets it back.
    """
    mine = _claimed_by(node, run_id, attempt)
    climb_id = mine.values_list("climb_id", flat=True).first()
    if climb_id is None:
        raise Fenced("This run has passed to another node, or no longer exists.")
    with locked(climb_id) as climb:
        run = mine.exclude(status=Run.Status.CANCELLED).first()
        if run is None:
            raise Fenced("This run was cancelled, or has passed to another node.")
        run.climb = climb
        if run.status == Run.Status.READY:
            _set_running(run, True)
            lost_runs.uncount(run)
        yield climb, run


def heartbeat(node: Node, attempts: Mapping[str, int]) -> list[str]:
    """Renew the leases of these runs. Returns the ones that the node must kill."""
    mine = node.runs.filter(pk__in=attempts, status=Run.Status.RUNNING, climb__nodes=node)
    current = [run_id for run_id, attempt in mine.values_list("id", "attempt") if attempts[run_id] == attempt]
    # The UPDATE checks again that the node owns these runs, so no climb's lock is needed.
    node.runs.filter(pk__in=current, status=Run.Status.RUNNING).update(lease_expires_at=from_now(settings.RUN_LEASE_S))
    return [
        run_id for run_id in attempts if run_id not in current and not _try_to_resume(node, run_id, attempts[run_id])
    ]


def _try_to_resume(node: Node, run_id: str, attempt: int) -> bool:
    try:
        with run_transaction(node, run_id, attempt):
            return True
    except Fenced:
        return False


def append_log(node: Node, run_id: str, attempt: int, offset: int, chunk: bytes) -> int:
    """Store whatever part of the chunk is new, and return the offset that should come next."""
    if offset + len(chunk) > MAX_LOG_BYTES:
        raise Refused(f"A stored log holds at most {MAX_LOG_BYTES:,} bytes.")
    with transaction.atomic():
        # Log chunks are most of the server's traffic, so the common case locks only the run, not the climb.
        running = _claimed_by(node, run_id, attempt).filter(status=Run.Status.RUNNING).select_for_update(of=["self"])
        for run in running.only("climb", "attempt", "status").order_by():
            return _append(run, offset, chunk)
    with run_transaction(node, run_id, attempt) as (_, run):
        return _append(run, offset, chunk)


def _append(run: Run, offset: int, chunk: bytes) -> int:
    run.log_path.parent.mkdir(parents=True, exist_ok=True)
    with run.log_path.open("ab") as log:
        return append_to(log, offset, chunk if run.takes_uploads else b"")


def append_to(log: BinaryIO, offset: int, chunk: bytes) -> int:
    fcntl.flock(log, fcntl.LOCK_EX)
    size = log.seek(0, 2)
    return size + (log.write(chunk[size - offset :]) if offset <= size else 0)


def finish(node: Node, run_id: str, attempt: int, report: Report) -> None:
    if Run.objects.filter(pk=run_id, node=node, attempt=attempt, claimed_at=None).exists():
        return  # A duplicate report: this attempt has already been requeued.
    with run_transaction(node, run_id, attempt) as (climb, run):
        if run.status != Run.Status.RUNNING:
            if run.is_uploading and report.log_end is None:
                update(run, log_end=None)
                _list_absent_files(run, report)
            return
        report = _of_final_test(report) if run.final_round else _without_hidden_values(report, climb.hide_metric)
        isolation.note_data_writes(climb, report.data_writes)
        attachment = node.attachments.get(climb=climb)
        Attachment.objects.filter(pk=attachment.pk).update(served_s=F("served_s") + slot_seconds(run))
        ending = node_health.judge_ending(climb, attachment, run, Ending(report.ending), report.detail, report.began)
        if ending is None:
            _set_running(run, False)
            update(run, claimed_at=None, detail=report.detail)
            return
        _store(run, replace(report, ending=ending))
        _note_duration(climb, run)
        if run.purpose == Purpose.SCREEN:
            Job.objects.filter(screen=run).update(status=Job.Status.ANALYZING, score=run.score)
        elif run.purpose == Purpose.SHORT:
            Job.objects.filter(runs=run, status=Job.Status.RUNNING).update(status=Job.Status.READY)
        advance_soon(climb)


def _of_final_test(report: Report) -> Report:
    """A held-out test seldom prints the climb's own metric. Any number will do, since all of them are reported."""
    if report.ending != Ending.NO_METRIC:
        return report
    if not (metrics := [item for item in report.measurement.metrics.items() if not is_counter(item[0])]):
        return replace(report, detail="the final command printed no metric")
    name, value = metrics[-1]
    measurement = replace(report.measurement, score=value, line=f"{name} = {value}")
    return replace(report, ending=Ending.SCORED, detail="", measurement=measurement)


def _without_hidden_values(report: Report, names: list[str]) -> Report:
    """These two lines become part of results, which models read."""
    measurement = replace(report.measurement, line=hide_values(report.measurement.line, names))
    return replace(report, detail=hide_values(report.detail, names), measurement=measurement)


def _note_duration(climb: Climb, run: Run) -> None:
    if run.purpose == Purpose.SHORT:
        update(climb, saved_s=climb.saved_s - (run.duration_s or 0))
    elif run.stopped_early:
        update(climb, saved_s=climb.saved_s + max((climb.run_s or 0) - (run.duration_s or 0), 0))
    elif run.score is not None and not run.final_round and (run.purpose != Purpose.SCREEN or climb.run_s is None):
        update(climb, run_s=run.duration_s)


def slot_seconds(run: Run) -> float:
    assert run.claimed_at
    return (timezone.now() - run.claimed_at).total_seconds() * (run.climb.gpus or 1)


def _store(run: Run, report: Report) -> None:
    measured = report.measurement
    score = measured.score if report.ending == Ending.SCORED else None
    unscored = Run.Status.STOPPED if report.ending == Ending.STOPPED_EARLY else Run.Status.FAILED
    update(
        run,
        status=unscored if score is None else Run.Status.SUCCEEDED,
        by_step=asdict(measured.by_step) if measured.by_step else None,
        lease_expires_at=None,
        ended_at=timezone.now(),
        score=score,
        score_line=measured.line,
        environment=isolation.store_environment(run.climb, report.environment),
        **{name: value for name, value in vars(report).items() if name not in _NOT_COLUMNS},
        **{name: getattr(measured, name) for name in ("resolution", "metrics", "series", "limited", "unmet")},
    )
    _list_absent_files(run, report)


def _list_absent_files(run: Run, report: Report) -> None:
    """Record the files that the node holds, and those that it could not upload."""
    kept = [Artifact(is_large=True, place=Artifact.Place.NODE, **each) for each in report.kept]
    files = [*kept, *(Artifact(place=Artifact.Place.DROPPED, **each) for each in report.dropped)]
    for each in files:
        each.run, each.attempt = run, run.attempt
    Artifact.objects.bulk_create([each for each in files if is_safe_path(each.path)], ignore_conflicts=True)
