"""Fields and a base class that several models share."""

import secrets
from enum import StrEnum
from typing import Any

from django.db import models
from django.utils import timezone

SHORT_ID_LENGTH = 8


def new_id() -> str:
    return secrets.token_hex(8)


def choices(values: type[StrEnum]) -> list[tuple[str, str]]:
    """Django field choices from a plain enum, so that the enum's own module need not import Django."""
    return [(value.value, value.value.replace("_", " ")) for value in values]


DOLLARS: dict[str, Any] = {"max_digits": 14, "decimal_places": 6}


class Record(models.Model):
    """A row that people name by any unique prefix of its id."""

    id = models.CharField(primary_key=True, max_length=16, default=new_id, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        abstract = True

    @property
    def short_id(self) -> str:
        return self.id[:SHORT_ID_LENGTH]
