"""A run that this node holds, from its claim to its report. It goes on whether or not the server can be reached."""

import contextlib
import json
import logging
import shutil
import threading
from collections.abc import Callable
from dataclasses import asdict
from typing import Self

from autolab.common.client import Client, Rejected, Unreachable
from autolab.common.errors import Refused
from autolab.common.git import GitFailed
from autolab.common.home import write_private
from autolab.common.protocol import Assignment, Ending
from autolab.common.text import plain
from autolab.node_agent.execution import Execution, Outcome, Report
from autolab.node_agent.layout import Layout
from autolab.node_agent.logs import Uploader
from autolab.node_agent.prep import Aborted

UPLOAD_EVERY_S = 0.5
MAX_RETRY_DELAY_S = 5
FETCH_TRIES = 3
logger = logging.getLogger(__name__)
_one_fetch_at_a_time = threading.Lock()


class HeldRun:
    def __init__(self, layout: Layout, client: Client, assignment: Assignment, slot: int) -> None:
        self.assignment, self.slot, self.client = assignment, slot, client
        self.folder = layout.runs / f"{assignment.run}.{assignment.attempt}"
        self.repository = layout.repository(assignment)
        self.aborted, self.executed = threading.Event(), threading.Event()
        self.execution = Execution(layout, self.folder, assignment, slot, self.aborted)
        self.uploader = Uploader(client, assignment, self.execution.log)

    @classmethod
    def left_behind(cls, layout: Layout, client: Client) -> list[Self]:
        """The runs that an earlier daemon held when it ended."""
        records = [json.loads(path.read_text()) for path in sorted(layout.runs.glob("*/assignment.json"))]
        return [cls(layout, client, Assignment(**record["assignment"]), record["slot"]) for record in records]

    def see_through(self, on_slot_free: Callable[[Report], None]) -> None:
        streaming = threading.Thread(target=self._stream_log, daemon=True)
        streaming.start()
        saved = self.folder / "report.json"
        report = json.loads(saved.read_text()) if saved.exists() else self._execute().as_report()
        with contextlib.suppress(OSError):
            write_private(saved, json.dumps(report))
        self.executed.set()
        on_slot_free(report)
        streaming.join()
        if self._deliver(report):
            shutil.rmtree(self.folder, ignore_errors=True)

    def _execute(self) -> Outcome:
        try:
            record = {"assignment": asdict(self.assignment), "slot": self.slot}
            write_private(self.folder / "assignment.json", json.dumps(record))
            self.execution.log.touch()
            self._fetch()
            return self.execution.execute()
        except Aborted:
            return Outcome(Ending.INTERRUPTED)
        except Exception as error:
            logger.warning(
                "Could not execute run %s: %s",
                self.assignment.run[:8],
                error,
                exc_info=not isinstance(error, OSError | Refused),
            )
            return Outcome(Ending.MACHINE_FAULT, f"{plain(str(error))[:300].rstrip('.')}.")

    def _fetch(self) -> None:
        for tries_left in reversed(range(FETCH_TRIES)):
            try:
                with _one_fetch_at_a_time:
                    if not (self.repository.path / "info" / "attributes").exists():
                        self.repository.create()
                    url = self.client.git_url(self.assignment.project)
                    self.repository.fetch(url, self.client.token, self.assignment.commit)
            except GitFailed:
                if not tries_left:
                    raise
                if self.aborted.wait(1):
                    raise Aborted from None
            else:
                return

    def _stream_log(self) -> None:
        while not self.executed.wait(UPLOAD_EVERY_S):
            with contextlib.suppress(Refused, OSError):  # The heartbeat tells us if the run was lost.
                self.uploader.send_head()

    def _deliver(self, report: Report) -> bool:
        """Keep trying until the server has answered. If the node must end first, the next daemon will try."""
        delay_s = 0.2
        while True:
            try:
                with contextlib.suppress(FileNotFoundError):
                    self.uploader.send_all()
                route = f"node/runs/{self.assignment.run}/finish/"
                self.client.post(route, attempt=self.assignment.attempt, **report)
            except Unreachable:
                if self.aborted.wait(delay_s):
                    return False
                delay_s = min(2 * delay_s, MAX_RETRY_DELAY_S)
            except Rejected as error:
                if error.status != 409:
                    logger.warning("The server refused the report on run %s: %s", self.assignment.run[:8], error)
                return error.status != 401
            else:
                return True
