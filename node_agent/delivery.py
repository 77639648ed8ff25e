"""Getting a run's log, artifacts and result to the server, over a link that may be slow or down."""

import contextlib
import logging
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from autolab.common.client import Client, Rejected, Unreachable
from autolab.common.errors import Refused
from autolab.common.figures import size_in_words, time_in_words
from autolab.common.protocol import MAX_PATHS_REPORTED, Assignment, Ending
from autolab.node_agent.artifacts import Artifacts
from autolab.node_agent.logs import Uploader
from autolab.node_agent.masking import Masker

UPLOAD_EVERY_S = 0.5
MAX_RETRY_DELAY_S = 2
WAIT_FOR_UPLOADS_S = 5
"""After this long the result goes ahead of the log and the artifacts."""
BEHIND_AFTER_S = 15

logger = logging.getLogger(__name__)


def pause_after_s(upload_s: float) -> float:
    """The pause between log uploads. A slow server is sent larger chunks, less often."""
    return min(max(UPLOAD_EVERY_S, 20 * upload_s), 20 * UPLOAD_EVERY_S)


class Delivery:
    """One thread uploads the log and then the artifacts. The result is sent from another, and never waits for long."""

    def __init__(
        self, client: Client, assignment: Assignment, log: Path, output: Path, masker: Masker, aborted: threading.Event
    ) -> None:
        self._client, self._assignment, self._output, self._masker = client, assignment, output, masker
        self.uploader, self._aborted = Uploader(client, assignment, log, masker), aborted
        self._artifacts: Artifacts | None = None
        self._has_ended, self._is_uploaded = threading.Event(), False
        self._uploading = threading.Thread(target=self._upload, daemon=True)
        self._caught_up_at = time.monotonic()
        self.is_reported = False

    def start(self) -> None:
        self._uploading.start()

    @property
    def is_behind(self) -> bool:
        return self._uploading.is_alive() and time.monotonic() > self._caught_up_at + BEHIND_AFTER_S

    @property
    def unsent_bytes(self) -> int:
        return self.uploader.unsent_bytes + (self._artifacts.unsent_bytes if self._artifacts else 0)

    @property
    def progressed_at(self) -> float:
        return max(self.uploader.progressed_at, self._artifacts.progressed_at if self._artifacts else 0)

    def finish(self, report: dict[str, Any]) -> bool:
        """Deliver everything, retrying until the server answers. Returns False to leave the run for the next daemon."""
        if report["ending"] not in (Ending.INTERRUPTED, Ending.MACHINE_FAULT):
            self._artifacts = Artifacts(self._client, self._assignment, self._output, self._masker)
        self._has_ended.set()
        while True:
            is_whole = self._await_uploads()
            try:
                self._report(report, is_whole)
            except Unreachable:
                if self._aborted.wait(0 if self._uploading.is_alive() else 1):
                    return False
            except Rejected as error:
                if error.status not in (401, 409):  # The daemon logs those itself.
                    logger.warning("The server refused the report on run %s: %s", self._assignment.run[:8], error)
                self._aborted.set()
                return error.status != 401
            else:
                if is_whole or self._aborted.is_set():
                    return is_whole

    def _await_uploads(self) -> bool:
        """Whether all is uploaded. Only a result that the server already has waits for as long as that takes."""
        self._uploading.join(0 if self.is_reported else WAIT_FOR_UPLOADS_S)
        while self.is_reported and self._uploading.is_alive() and not self._aborted.is_set():
            self._uploading.join(0.2)
        return self._is_uploaded

    def _report(self, report: dict[str, Any], is_whole: bool) -> None:
        """A report that goes ahead has the end of the log with it, and is sent again once the rest has followed."""
        dropped = [*report.get("dropped", ()), *(self._artifacts.dropped if self._artifacts and is_whole else ())]
        more = {"dropped": dropped[:MAX_PATHS_REPORTED], "log_end": None if is_whole else self.uploader.end()}
        self._client.post(
            f"node/runs/{self._assignment.run}/finish/", attempt=self._assignment.attempt, **report | more
        )
        self.is_reported = True

    def _upload(self) -> None:
        pause_s = UPLOAD_EVERY_S
        while not self._has_ended.wait(pause_s):
            started = time.monotonic()
            with contextlib.suppress(Refused, OSError):  # The heartbeat tells us if the run was lost.
                self.uploader.send_head()
                self._caught_up_at = time.monotonic()
            pause_s = pause_after_s(time.monotonic() - started)
        delay_s = 0.2
        while not self._upload_rest():
            if self._aborted.wait(delay_s):
                return
            delay_s = min(2 * delay_s, MAX_RETRY_DELAY_S)
        self._is_uploaded = True

    def _upload_rest(self) -> bool:
        """Returns False if it is worth trying again. If the server refuses the log, the report will say why."""
        try:
            self.uploader.send_all()
            if self._artifacts and not self._artifacts.is_empty:
                self.uploader.ping()  # Fail here if the server is down, so the artifacts' retries are not used up.
                self._artifacts.send()
                self.uploader.send_all(self._artifacts.postscript)
        except (Refused, OSError) as error:
            return not isinstance(error, Unreachable)
        return True


def backlog(deliveries: Sequence[Delivery]) -> str:
    """What `autolab nodes` says about uploads that cannot keep up. Empty if all of them do."""
    if not (behind := [each for each in deliveries if each.is_behind and each.unsent_bytes]):
        return ""
    waiting = f"{size_in_words(sum(each.unsent_bytes for each in behind))} of logs and files wait to be sent"
    stalled_s = time.monotonic() - max(each.progressed_at for each in behind)
    if stalled_s > BEHIND_AFTER_S:
        return f"{waiting}, and none has gone through for {time_in_words(stalled_s)}."
    return f"{waiting}, over a slow link."
