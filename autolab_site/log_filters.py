"""Keeping an outage, which every request and sweep runs into, from flooding the server's log."""

import logging

QUIET_S = 60


class OnceAMinute(logging.Filter):
    def __init__(self) -> None:
        super().__init__()
        self._logged_at: dict[str, float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        """Drop a message that was logged in the last minute.

        Tracebacks always pass: one message can head different ones.
        """
        if record.exc_info:
            return True
        recent = {text: at for text, at in self._logged_at.items() if 0 <= record.created - at < QUIET_S}
        self._logged_at = {record.getMessage(): record.created} | recent
        return record.getMessage() not in recent
