"""The ways in which asking the web can fail. "Could not check" is never "does not exist"."""

from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from autolab.common.errors import Refused


class WebFailure(Refused):
    """What was asked for was not had, for either kind of reason."""


class Absent(WebFailure):
    """Whoever would know says that it does not exist."""


class Unavailable(WebFailure):
    """No answer was had, which says nothing about the thing that was asked for."""


class Throttled(Unavailable):
    """The service is to be left alone for a while: for `delay_s`, where it said how long."""

    def __init__(self, message: str, delay_s: float = 0) -> None:
        super().__init__(message)
        self.delay_s = delay_s


def retry_after_s(header: str | None) -> float:
    """It holds seconds or a date."""
    text = (header or "").strip()
    try:
        return int(text[:9]) if text.isdigit() else (parsedate_to_datetime(text) - datetime.now(UTC)).total_seconds()
    except (ValueError, TypeError):
        return 0
