"""Helpers with which actions write: lock the climb, and save only the fields that changed."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Model
from django.utils import timezone

from autolab.climbs.models import Climb, Event, User


@contextmanager
def locked(climb_id: str) -> Iterator[Climb]:
    """Open a transaction that locks a climb, and with it its jobs, runs and steps. Rows read earlier may be stale."""
    with transaction.atomic():
        yield Climb.objects.select_for_update(no_key=True).get(pk=climb_id)


def update(row: Model, **fields: object) -> None:
    for name, value in fields.items():
        setattr(row, name, value)
    row.save(update_fields=list(fields))


def record(climb: Climb | None, kind: str, text: str = "", actor: User | None = None) -> Event:
    """With no climb, the event is the server's own."""
    return Event.objects.create(climb=climb, kind=kind, text=text, actor=actor)


def from_now(seconds: float) -> datetime:
    return timezone.now() + timedelta(seconds=seconds)
