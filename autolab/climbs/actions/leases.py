"""A run in a node's hands: claimed, renewed, logged to and finished, or taken away.

A run keeps its row through all of this. Each claim raises its attempt number, and a node's write counts only if it
names the latest attempt.
"""

import fcntl
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime

from django.conf import settings
from django.utils import timezone

from autolab.climbs.actions.attention import ask_for_help, clear_trouble
from autolab.climbs.actions.steps import advance_soon
from autolab.climbs.actions.writing import from_now, locked, update
from autolab.climbs.errors import Fenced
from autolab.climbs.models import Climb, Job, Node, Run
from autolab.climbs.queries import dispatch
from autolab.climbs.rules.fitting import Placement, place
from autolab.climbs.verdicts.snapshot import Purpose
from autolab.common.errors import Refused
from autolab.common.protocol import MAX_LOG_BYTES, Assignment, Ending
from autolab.scores.measurement import Measurement

FAULTS_BEFORE_HELP = 3


@dataclass(frozen=True)
class Report:
    ending: str
    detail: str = ""
    exit_code: int | None = None
    started_at: datetime | None = None
    finished_at: datetime | None = None
    interpreter: str = ""
    measurement: Measurement = field(default_factory=Measurement)


def claim(node: Node, free_gpus: Collection[str], holding: Collection[str]) -> Assignment | None:
    """Give the node the first ready run that fits. `holding` is every run that it knows it has."""
    update(node, seen_at=timezone.now())
    for unheard in node.runs.filter(status=Run.Status.RUNNING).exclude(pk__in=holding):
        _requeue_unheard_claim(unheard)
    offer = dispatch.offer_of(node, free_gpus)
    for run_id, demand in dispatch.ready_demands(offer.climbs).items():
        placement = None if run_id in holding else place(demand, offer)
        if placement and (run := _take(node, demand.climb, run_id, placement)):
            return dispatch.assignment_of(run, placement)
    return None


def _requeue_unheard_claim(run: Run) -> None:
    """The reply to an earlier claim never arrived, or the machine lost its state."""
    with locked(run.climb_id):
        if Run.objects.filter(pk=run.pk, attempt=run.attempt, status=Run.Status.RUNNING).exists():
            _set_running(run, False)


def _take(node: Node, climb_id: str, run_id: str, placement: Placement) -> Run | None:
    with locked(climb_id):
        run = dispatch.ready_runs().filter(pk=run_id).first()
        if run:
            now = timezone.now()
            update(run, node=node, attempt=run.attempt + 1, hardware_class=placement.hardware_class, claimed_at=now)
            _set_running(run, True)
        return run


def _set_running(run: Run, running: bool) -> None:
    status, lease = (Run.Status.RUNNING, from_now(settings.RUN_LEASE_S)) if running else (Run.Status.READY, None)
    update(run, status=status, lease_expires_at=lease)
    if run.job_id and run.job and run.job.status in (Job.Status.READY, Job.Status.RUNNING):
        busy = run.job.runs.filter(status=Run.Status.RUNNING).exists()
        update(run.job, status=Job.Status.RUNNING if busy else Job.Status.READY)


def expire(run: Run) -> None:
    """Offer the run to others. Its node can still take it back, until someone else claims it."""
    with locked(run.climb_id):
        overdue = Run.objects.filter(pk=run.pk, status=Run.Status.RUNNING, lease_expires_at__lt=timezone.now())
        if overdue_run := overdue.first():
            _set_running(overdue_run, False)


@contextmanager
def _holding(node: Node, run_id: str, attempt: int) -> Iterator[tuple[Climb, Run]]:
    mine = Run.objects.filter(pk=run_id, node=node, attempt=attempt, climb__nodes=node).exclude(claimed_at=None)
    climb_id = mine.values_list("climb_id", flat=True).first()
    if climb_id is None:
        raise Fenced("This run has passed to another node, or no longer exists.")
    with locked(climb_id) as climb:
        run = mine.exclude(status=Run.Status.CANCELLED).first()
        if run is None:
            raise Fenced("This run was cancelled, or has passed to another node.")
        if run.status == Run.Status.READY:
            _set_running(run, True)
        yield climb, run


def heartbeat(node: Node, attempts: Mapping[str, int]) -> list[str]:
    """Renew the leases of these runs. Returns the ones that the node must kill."""
    update(node, seen_at=timezone.now())
    lost = []
    for run_id, attempt in attempts.items():
        try:
            with _holding(node, run_id, attempt) as (_, run):
                if run.status == Run.Status.RUNNING:
                    update(run, lease_expires_at=from_now(settings.RUN_LEASE_S))
        except Fenced:
            lost.append(run_id)
    return lost


def append_log(node: Node, run_id: str, attempt: int, offset: int, chunk: bytes) -> int:
    """Store whatever part of the chunk is new, and return the offset that should come next."""
    if offset + len(chunk) > MAX_LOG_BYTES:
        raise Refused(f"A stored log holds at most {MAX_LOG_BYTES:,} bytes.")
    with _holding(node, run_id, attempt) as (_, run):
        run.log_path.parent.mkdir(parents=True, exist_ok=True)
        with run.log_path.open("ab") as log:
            fcntl.flock(log, fcntl.LOCK_EX)
            size = log.seek(0, 2)
            if offset <= size and run.status == Run.Status.RUNNING:
                size += log.write(chunk[size - offset :])
            return size


def finish(node: Node, run_id: str, attempt: int, report: Report) -> None:
    if Run.objects.filter(pk=run_id, node=node, attempt=attempt, claimed_at=None).exists():
        return  # This attempt was already handed back.
    with _holding(node, run_id, attempt) as (climb, run):
        if run.status != Run.Status.RUNNING:
            return
        if report.ending in (Ending.INTERRUPTED, Ending.MACHINE_FAULT):
            _hand_back(climb, run, report)
            return
        _store(run, report)
        clear_trouble(climb, Climb.Trouble.MACHINES)
        if run.purpose == Purpose.SCREEN:
            Job.objects.filter(screen=run).update(status=Job.Status.ANALYZING, score=run.score)
        advance_soon(climb)


def _hand_back(climb: Climb, run: Run, report: Report) -> None:
    """What went wrong with a machine is never a verdict on an idea."""
    update(run, claimed_at=None, faults=run.faults + (report.ending == Ending.MACHINE_FAULT), detail=report.detail)
    _set_running(run, False)
    if run.faults >= FAULTS_BEFORE_HELP:
        reason = (
            f"Node {run.node} cannot execute runs: {report.detail} Mend it, or attach another with `autolab serve`."
        )
        ask_for_help(climb, Climb.Trouble.MACHINES, reason)


def _store(run: Run, report: Report) -> None:
    measured = report.measurement
    score = measured.score if report.ending == Ending.SCORED else None
    update(
        run,
        status=Run.Status.FAILED if score is None else Run.Status.SUCCEEDED,
        lease_expires_at=None,
        ended_at=timezone.now(),
        score=score,
        score_line=measured.line,
        **{name: getattr(report, name) for name in ("ending", "detail", "exit_code", "interpreter")},
        **{name: getattr(report, name) for name in ("started_at", "finished_at")},
        **{name: getattr(measured, name) for name in ("resolution", "metrics", "series", "limited", "unmet")},
    )
