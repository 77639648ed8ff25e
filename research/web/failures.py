"""The errors of web requests. "Could not check" (Unavailable) is kept apart from "does not exist" (Absent)."""

from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from autolab.common.errors import Refused


class WebFailure(Refused):
    """The base class of Absent and Unavailable."""


class Absent(WebFailure):
    """The service or site says that the page or record does not exist."""


class Unavailable(WebFailure):
    """The request failed, so it is unknown whether the page or record exists."""


class Throttled(Unavailable):
    """The service is rate limiting or down, so back off. `delay_s` is the wait that it asked for, or 0."""

    def __init__(self, message: str, delay_s: float = 0) -> None:
        super().__init__(message)
        self.delay_s = delay_s


def retry_after_s(header: str | None) -> float:
    """Parse a Retry-After header, which holds seconds or a date."""
    text = (header or "").strip()
    try:
        return int(text[:9]) if text.isdigit() else (parsedate_to_datetime(text) - datetime.now(UTC)).total_seconds()
    except (ValueError, TypeError):
        return 0
