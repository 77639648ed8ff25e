"""A run leased to this node, from claim to report. The run continues even while the server is unreachable."""

import contextlib
import json
import logging
import shutil
import threading
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Self

from autolab.common.client import Client, Rejected, Unreachable
from autolab.common.errors import Refused
from autolab.common.home import write_private
from autolab.common.protocol import MAX_PATHS_REPORTED, Assignment, Ending
from autolab.common.text import plain
from autolab.node_agent import disk, fetching, kept_files, standby
from autolab.node_agent.artifacts import Artifacts
from autolab.node_agent.execution import Execution, Outcome, Report
from autolab.node_agent.gpu_watch import GpuUse
from autolab.node_agent.layout import Layout
from autolab.node_agent.logs import Uploader
from autolab.node_agent.masking import Masker
from autolab.node_agent.prep import POLL_S, Aborted
from autolab.node_agent.turns import Turn

UPLOAD_EVERY_S = 0.5
MAX_RETRY_DELAY_S = 5

logger = logging.getLogger(__name__)


def pause_after_s(upload_s: float) -> float:
    """The pause between log uploads. A slow server is sent larger chunks, less often."""
    return min(max(UPLOAD_EVERY_S, 20 * upload_s), 20 * UPLOAD_EVERY_S)


class LeasedRun:
    def __init__(self, layout: Layout, client: Client, assignment: Assignment, slot: int, wrap: str) -> None:
        self.assignment, self.slot, self.client, self.layout = assignment, slot, client, layout
        self.folder = layout.runs / f"{assignment.run}.{assignment.attempt}"
        self.aborted, self.executed = threading.Event(), threading.Event()
        self.execution = Execution(layout, self.folder, assignment, slot, self.aborted, wrap)
        self.gpu_use, self.masker = GpuUse(assignment.gpus), Masker(assignment.secrets.values())
        self.uploader = Uploader(client, assignment, self.execution.log, self.masker)

    @classmethod
    def recover(cls, layout: Layout, client: Client, wrap: str) -> list[Self]:
        """Recover the runs that an earlier daemon had not finished reporting when it exited."""
        found = []
        for folder in sorted(layout.runs.glob("*")):
            try:
                record = json.loads((folder / "assignment.json").read_text())
                found.append(cls(layout, client, Assignment.of(record["assignment"]), record["slot"], wrap))
            except (FileNotFoundError, ValueError):  # The run never began, or a power cut emptied the file.
                shutil.rmtree(folder, ignore_errors=True)
        return found

    def run_and_report(self, on_slot_free: Callable[[Report], None], turn: Turn | None = None) -> None:
        """A timed run has a `turn`, and starts only once the commands ahead of it have ended."""
        streaming = threading.Thread(target=self._stream_log_and_prefetch, daemon=True)
        streaming.start()
        saved = self.folder / "report.json"
        with turn or contextlib.nullcontext():
            report = json.loads(saved.read_text()) if saved.exists() else self._report(self._execute(turn))
        with contextlib.suppress(OSError):
            write_private(saved, json.dumps(report))
        self.executed.set()
        on_slot_free(report)
        streaming.join()
        if report["ending"] not in (Ending.INTERRUPTED, Ending.MACHINE_FAULT):
            shutil.rmtree(self.layout.resume_dir(self.assignment), ignore_errors=True)
        if self._deliver(report):
            shutil.rmtree(self.folder, ignore_errors=True)

    def _execute(self, turn: Turn | None) -> Outcome:
        try:
            record = {"assignment": asdict(self.assignment), "slot": self.slot}
            write_private(self.folder / "assignment.json", json.dumps(record))
            self.execution.log.touch()
            fetching.fetch(self.client, self.layout.repository(self.assignment), self.assignment, self.aborted)
            while turn and not turn.wait(POLL_S):
                if self.aborted.is_set():
                    raise Aborted
            return self._with_outputs_kept(self.execution.execute())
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

    def _with_outputs_kept(self, outcome: Outcome) -> Outcome:
        run, keep = self.execution, self.assignment.keep
        if not keep or outcome.ending != Ending.SCORED:
            return outcome
        dropped = kept_files.set_aside(keep, run.tree.path, run.output, run.stages["run"].began_at, self._kept)
        warnings = [
            f"{path} holds one of the climb's secrets. It is kept as it is, so every member can download that."
            for path in kept_files.with_secrets(self._kept, self.masker)[:1]
        ]
        warnings = [*warnings, *outcome.observations.warnings][:MAX_PATHS_REPORTED]
        return replace(outcome, observations=replace(outcome.observations, warnings=warnings, dropped=dropped))

    @property
    def _kept(self) -> Path:
        return self.layout.kept / self.folder.name

    def _report(self, outcome: Outcome) -> Report:
        if outcome.ending != Ending.INTERRUPTED and disk.free_bytes(self.layout.root) < disk.FULL_BYTES:
            # Even a score cannot be trusted, since the end of the log may be missing.
            outcome = Outcome(Ending.MACHINE_FAULT, f"The disk of {self.layout.root} filled up.")
        report = outcome.as_report() | self.gpu_use.as_report()
        measurement = {name: self.masker.within(value) for name, value in report["measurement"].items()}
        texts = {
            name: self.masker.within(report[name])
            for name in ("detail", "warnings", "data_writes", "outside_writes", "links")
        }
        return report | texts | {"measurement": measurement, "kept": kept_files.listing(self._kept)}

    def _stream_log_and_prefetch(self) -> None:
        """While the command runs, upload its log, prefetch upcoming commits and start a spare supervisor."""
        ahead = [self.client, self.layout.repository(self.assignment), self.assignment]
        if not self.executed.wait(UPLOAD_EVERY_S):
            threading.Thread(target=fetching.fetch_ahead, args=ahead, daemon=True).start()
            with contextlib.suppress(OSError):
                standby.start_one()
        while not self.executed.is_set():
            started = time.monotonic()
            with contextlib.suppress(Refused, OSError):  # The heartbeat tells us if the run was lost.
                self.uploader.send_head()
            self.executed.wait(pause_after_s(time.monotonic() - started))

    def _deliver(self, report: Report) -> bool:
        """Upload and report, retrying until the server answers. Returns False to leave the run for the next daemon."""
        delay_s, artifacts = 0.2, None
        if report["ending"] not in (Ending.INTERRUPTED, Ending.MACHINE_FAULT):
            artifacts = Artifacts(self.client, self.assignment, self.execution.output, self.masker)
        while True:
            try:
                with contextlib.suppress(FileNotFoundError):
                    self._upload(artifacts)
                route = f"node/runs/{self.assignment.run}/finish/"
                dropped = [*report.get("dropped", ()), *(artifacts.dropped if artifacts else ())][:MAX_PATHS_REPORTED]
                self.client.post(route, attempt=self.assignment.attempt, **report | {"dropped": dropped})
            except Unreachable:
                if self.aborted.wait(delay_s):
                    return False
                delay_s = min(2 * delay_s, MAX_RETRY_DELAY_S)
            except Rejected as error:
                if error.status not in (401, 409):  # The daemon logs those itself.
                    logger.warning("The server refused the report on run %s: %s", self.assignment.run[:8], error)
                return error.status != 401
            else:
                return True

    def _upload(self, artifacts: Artifacts | None) -> None:
        self.uploader.send_all()
        if artifacts and not artifacts.is_empty:
            self.uploader.ping()  # Fail here if the server is down, so the artifacts' retries are not used up.
            artifacts.send()
            self.uploader.send_all(artifacts.postscript)
