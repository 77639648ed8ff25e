"""Keeping an outage, which every request and sweep runs into, from flooding the server's log."""

import logging

QUIET_S = 60


class OnceAMinute(logging.Filter):
    def __init__(self) -> None:
        super().__init__()
        self._said_at: dict[str, float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        """Tracebacks always pass, since the same words can head different ones."""
        if record.exc_info:
            return True
        recent = {text: at for text, at in self._said_at.items() if 0 <= record.created - at < QUIET_S}
        self._said_at = {record.getMessage(): record.created} | recent
        return record.getMessage() not in recent
