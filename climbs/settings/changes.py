"""Describing a change of settings for the audit log."""

import json
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from autolab.climbs.models import Climb
from autolab.climbs.steps import webhooks

MAX_VALUE_CHARACTERS = 300
_FLAGS = {"pick": "score", "reference_class": "hardware", "notify_url": "notify"}


def in_words(climb: Climb, fields: Mapping[str, Any]) -> str:
    """A line for each field that differs from the climb's, with its old and new value."""
    lines = []
    for name, new in fields.items():
        old = getattr(climb.main if name in ("run_command", "prep_command") else climb, name)
        if new != old:
            label = _FLAGS.get(name, re.sub(r"_(command|usd|s)$", "", name))
            lines.append(f"{label}: {_shown(name, old)} → {_shown(name, new)}")
    return "\n".join(lines)


def _shown(name: str, value: Any) -> str:
    if value is None:
        return "unset"
    if name == "notify_url":
        value = webhooks.masked(value)
    text = json.dumps(float(value) if isinstance(value, Decimal) else value, ensure_ascii=False, default=str)
    return text if len(text) <= MAX_VALUE_CHARACTERS else f"{text[:MAX_VALUE_CHARACTERS]}…"
