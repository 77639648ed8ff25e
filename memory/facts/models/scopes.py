"""Whose memory a row is in: an account's, or a climb's."""

from typing import Any

from django.db import models

from autolab.climbs.models import Climb, User

Scope = User | Climb


def columns_for(scope: Scope) -> dict[str, Any]:
    return {"owner": None, "climb": scope} if isinstance(scope, Climb) else {"owner": scope, "climb": None}


def in_one_scope(name: str) -> models.CheckConstraint:
    return models.CheckConstraint(condition=models.Q(owner=None) ^ models.Q(climb=None), name=f"one_scope_per_{name}")
