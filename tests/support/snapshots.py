"""Measuring a baseline takes most of a second. Each kind of lab does it once, and later tests get a copy."""

import copy
import shutil
import tempfile
from datetime import datetime
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.utils import timezone

from autolab.climbs.models import Climb, User
from tests.support.lab import Lab, client_with

_snapshots = {}


def started_lab(owner, **options):
    """The same as `Lab(owner, **options).start()`."""
    return _lab(owner, ["started", options], lambda: Lab(owner, **options).start())


def new_lab(owner, **options):
    """The same as `Lab(owner, **options)`."""
    return _lab(owner, ["new", options], lambda: Lab(owner, **options))


def _lab(owner, description, make):
    if settings.MODEL or Climb.objects.exists():  # What happens then depends on the test.
        return make()
    kind = repr([owner.username, description])
    if kind not in _snapshots:
        _snapshots[kind] = Snapshot(make)
        return _copy_of(_snapshots[kind].lab)
    return _snapshots[kind].restore(owner)


class Snapshot:
    def __init__(self, make):
        models = apps.get_models(include_auto_created=True)
        before = {model: list(model._base_manager.values_list("pk", flat=True)) for model in models}
        self.lab = make()
        self.rows = {model: list(model._base_manager.exclude(pk__in=old).values()) for model, old in before.items()}
        self.taken_at, self.files = timezone.now(), Path(tempfile.mkdtemp(dir=settings.SCRATCH))
        shutil.copytree(settings.DATA_DIR, self.files, dirs_exist_ok=True)

    def restore(self, owner):
        age = timezone.now() - self.taken_at
        for model, rows in self.rows.items():
            owned = {field.attname for field in model._meta.concrete_fields if field.related_model is User}
            model._base_manager.bulk_create(
                model(**{name: _as_of_now(value, age, name in owned and owner) for name, value in row.items()})
                for row in rows
            )
        shutil.copytree(self.files, settings.DATA_DIR, dirs_exist_ok=True)
        return _copy_of(self.lab)


def _as_of_now(value, age, owner):
    if owner and value is not None:
        return owner.pk
    return value + age if isinstance(value, datetime) else value


def _copy_of(lab):
    clients = [lab.api, *(machine.api for machine in lab.machines)]
    return copy.deepcopy(lab, {id(client): client_with(client.token) for client in clients})
