"""Keeping the server's disk in bounds: measuring each climb's folders, and deleting old logs and artifacts."""

import contextlib
import logging
import os
import time
from datetime import datetime, timedelta
from pathlib import Path

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils import timezone

from autolab.climbs.core import storage
from autolab.climbs.core.locks import from_now, locked
from autolab.climbs.fleet.actions import kept_files
from autolab.climbs.models import Artifact, Climb, Job, Run, Storage

ACTIVE_INTERVAL_S, IDLE_INTERVAL_S = 60, 600
REST_FACTOR = 100
"""A climb that is slow to measure is measured less often: after this many times as long as it took."""
BATCH, MOST_EXPIRED_AT_ONCE = 200, 5000
LOG_END_BYTES = 64 * 1024
WHOLE_FOR = timedelta(minutes=1)
"""No log is shortened this soon after its run, when `logs --follow` may still be reading it."""
logger = logging.getLogger(__name__)


def review_due() -> None:
    due = Climb.objects.filter(Q(storage=None) | Q(storage__due_at__lte=timezone.now()))
    for climb in due.select_related("owner", "storage"):
        try:
            review(climb)
        except Climb.DoesNotExist:
            continue  # It has just been deleted.
        except OSError as error:
            logger.error("The files of %s could not be measured or expired: %s", climb, error)


def review(climb: Climb) -> None:
    now = timezone.now()
    if (days := settings.EXPIRE_AFTER_DAYS) is not None:
        _expire(climb, now - timedelta(days=days))
    if hasattr(climb, "storage") and storage.why_no_room(climb.owner):
        ended = _expendable(climb, climb.runs.all()).filter(
            ended_at__range=(climb.storage.measured_at - WHOLE_FOR, now - WHOLE_FOR)
        )
        for run in ended.filter(log_end=None).only("climb", "attempt"):
            _shorten(run.log_path)
    started = time.monotonic()
    sizes = {field: _size_of(folder) for field, folder in storage.folders_of(climb).items()}
    least_s = ACTIVE_INTERVAL_S if climb.status == Climb.Status.ACTIVE else IDLE_INTERVAL_S
    due_at = from_now(max(least_s, REST_FACTOR * (time.monotonic() - started)))
    with locked(climb.id):
        Storage.objects.update_or_create(climb=climb, defaults={**sizes, "measured_at": now, "due_at": due_at})


def _size_of(folder: Path | str) -> int:
    total = 0
    with contextlib.suppress(FileNotFoundError), os.scandir(folder) as entries:
        for entry in entries:
            with contextlib.suppress(FileNotFoundError):
                total += _size_of(entry.path) if entry.is_dir(follow_symlinks=False) else entry.stat().st_size
    return total


def _expendable(climb: Climb, runs: QuerySet[Run]) -> QuerySet[Run]:
    """Leave out the runs of main, the baseline, the experiments that merged and the final test."""
    mains = Q(revision__in=[pk for pk in (climb.head_id, climb.baseline_id) if pk]) | Q(job__status=Job.Status.MERGED)
    return runs.filter(final_round=0, expired_at=None).exclude(mains).exclude(status__in=Run.OPEN).order_by()


def _expire(climb: Climb, before: datetime) -> None:
    old = _expendable(climb, climb.runs.filter(ended_at__lt=before)).exclude(job__status__in=Job.OPEN)
    ids = list(old.values_list("pk", flat=True)[:MOST_EXPIRED_AT_ONCE])
    for start in range(0, len(ids), BATCH):  # So that the climb is never locked for long.
        with locked(climb.id) as climb:
            _delete_files(_expendable(climb, Run.objects.filter(pk__in=ids[start : start + BATCH])))


def _delete_files(runs: QuerySet[Run]) -> None:
    found = runs.only("climb", "attempt").in_bulk()
    Run.objects.filter(pk__in=list(found)).update(expired_at=timezone.now(), log_end=None)
    files = Artifact.objects.filter(run__in=list(found), place=Artifact.Place.SERVER, is_large=False)
    kept_files.drop(files, f"It expired on {timezone.now():%Y-%m-%d}.")
    for run in found.values():
        for attempt in range(1, run.attempt + 1):
            run.log_path.with_name(f"{run.id}.{attempt}.log").unlink(missing_ok=True)


def _shorten(log: Path) -> None:
    """A node's log is never refused, so an account that is over its limit keeps only the ends of new ones."""
    if log.exists() and log.stat().st_size > 2 * LOG_END_BYTES:
        with log.open("rb") as file:
            file.seek(-LOG_END_BYTES, os.SEEK_END)
            end = file.read()
        draft = log.with_suffix(".short")
        draft.write_bytes(
            b"[Only the end of this log was kept, as the climb's owner is over their storage limit.]\n" + end
        )
        draft.replace(log)
