"""A database cache of search results and pages, shared by all workers. Failures are not cached."""

import hashlib
import json
from collections.abc import Callable
from typing import TypeVar

from django.utils import timezone
from pydantic import TypeAdapter

from autolab import __version__
from autolab.climbs.core.locks import from_now
from autolab.climbs.models import CachedAnswer

DAY_S = 24 * 3600
Answer = TypeVar("Answer")


def cached(shape: type[Answer], question: list[str], ask: Callable[[], Answer], keep_s: float = DAY_S) -> Answer:
    key, adapter = hashlib.sha256(json.dumps([__version__, *question]).encode()).hexdigest(), TypeAdapter(shape)
    if kept := CachedAnswer.objects.filter(key=key, expires_at__gt=timezone.now()).first():
        return adapter.validate_python(kept.value)
    answer = ask()
    CachedAnswer.objects.filter(expires_at__lte=timezone.now()).delete()
    row = CachedAnswer(key, adapter.dump_python(answer, mode="json"), from_now(keep_s))
    CachedAnswer.objects.bulk_create([row], ignore_conflicts=True)
    return answer
