"""How a coding agent's session ended, and what its errors mean."""

import contextlib
import json
import re
from datetime import datetime

from autolab.common.protocol import SessionEnding

AUTH_REQUIRED, QUOTA_EXCEEDED = -32000, -32003
"""ACP's own error codes. Agents also pass on their provider's HTTP status, or only its message."""
_RATE_LIMIT = re.compile(r"rate.?limit|usage.?limit|quota|too many requests|\b429\b", re.IGNORECASE)
_NO_WAIT_HELPS = re.compile(r"insufficient.quota|disk quota", re.IGNORECASE)
_SIGN_IN = re.compile(r"authenticat|unauthori[sz]ed|\b401\b|api.?key|/login|(logged|signed) in", re.IGNORECASE)


class Ended(Exception):
    def __init__(self, ending: SessionEnding, detail: str = "", resets_at: datetime | None = None) -> None:
        super().__init__(detail)
        self.ending, self.detail, self.resets_at = ending, detail, resets_at


def from_error(code: int, message: str, data: object) -> Ended:
    fields = data if isinstance(data, dict) else {}
    more = next((fields[key] for key in ("message", "details") if isinstance(fields.get(key), str)), "")
    detail = f"{message}: {more}" if more and more not in message else message
    everything = f"{code} {message} {json.dumps(data, default=str)}"
    if code == AUTH_REQUIRED:
        return Ended(SessionEnding.NOT_SIGNED_IN, detail)
    if _NO_WAIT_HELPS.search(everything):
        return Ended(SessionEnding.FAILED, detail)
    if code == QUOTA_EXCEEDED or _RATE_LIMIT.search(everything):
        return Ended(SessionEnding.RATE_LIMITED, detail, _time(fields.get("resetsAt")))
    return Ended(SessionEnding.NOT_SIGNED_IN if _SIGN_IN.search(everything) else SessionEnding.FAILED, detail)


def _time(given: object) -> datetime | None:
    with contextlib.suppress(ValueError):
        time = datetime.fromisoformat(str(given))
        return time if time.tzinfo else None
    return None
