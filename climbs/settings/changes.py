"""Describing a change of settings for the audit log."""

import json
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from autolab.climbs.models import Climb
from autolab.climbs.steps import webhooks
from autolab.common.durations import format_duration

MAX_VALUE_CHARACTERS, CONTEXT_CHARACTERS = 300, 40
_FLAGS = {"pick": "score", "reference_class": "hardware", "notify_url": "notify"}


def in_words(climb: Climb, fields: Mapping[str, Any]) -> str:
    """A line for each field that differs from the climb's, with its old and new value."""
    lines = []
    for name, new in fields.items():
        old = getattr(climb.main if name in ("run_command", "prep_command") else climb, name)
        if new != old:
            label = _FLAGS.get(name, re.sub(r"_(command|usd|s)$", "", name))
            before, after = _shortened(_shown(name, old), _shown(name, new))
            lines.append(f"{label}: {before} → {after}")
    return "\n".join(lines)


def _shown(name: str, value: Any) -> str:
    if value is None:
        return "unset"
    if name.endswith("_s"):
        return format_duration(value)
    if isinstance(value, bool):
        return "on" if value else "off"
    if name == "notify_url":
        value = webhooks.masked(value)
    return json.dumps(float(value) if isinstance(value, Decimal) else value, ensure_ascii=False, default=str)


def _shortened(old: str, new: str) -> list[str]:
    """Long values are shown from just before where they differ."""
    alike = next((at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), 0)
    start = max(0, alike - CONTEXT_CHARACTERS) if max(len(old), len(new)) > MAX_VALUE_CHARACTERS else 0
    end = start + MAX_VALUE_CHARACTERS
    return ["…" * (start > 0) + text[start:end] + "…" * (len(text) > end) for text in (old, new)]
