"""A run leased to this node, from claim to report. The run continues even while the server is unreachable."""

import contextlib
import json
import logging
import shutil
import threading
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Self

from autolab.common.client import Client
from autolab.common.errors import Refused
from autolab.common.home import write_private
from autolab.common.protocol import MAX_PATHS_REPORTED, Assignment, Ending
from autolab.common.text import plain
from autolab.node_agent import disk, fetching, kept_files, standby
from autolab.node_agent.confining.policy import Policy
from autolab.node_agent.delivery import Delivery
from autolab.node_agent.execution import Execution, Outcome, Report
from autolab.node_agent.gpu_watch import GpuUse
from autolab.node_agent.layout import Layout
from autolab.node_agent.masking import Masker
from autolab.node_agent.prep import POLL_S, Aborted
from autolab.node_agent.turns import Turn

PREFETCH_AFTER_S = 0.5

logger = logging.getLogger(__name__)


class LeasedRun:
    def __init__(
        self, layout: Layout, client: Client, assignment: Assignment, slot: int, wrap: str, policy: Policy | None = None
    ) -> None:
        self.assignment, self.slot, self.client, self.layout = assignment, slot, client, layout
        self.folder = layout.runs / f"{assignment.run}.{assignment.attempt}"
        self.aborted, self.executed = threading.Event(), threading.Event()
        self.execution = Execution(layout, self.folder, assignment, slot, self.aborted, wrap, policy)
        self.gpu_use, self.masker = GpuUse(assignment.gpus), Masker(assignment.secrets.values())
        self.delivery = Delivery(
            client, assignment, self.execution.log, self.execution.output, self.masker, self.aborted
        )
        self.uploader, self._is_lost = self.delivery.uploader, False

    @classmethod
    def recover(cls, layout: Layout, client: Client, wrap: str, policy: Policy | None = None) -> list[Self]:
        """Recover the runs that an earlier daemon had not finished reporting when it exited."""
        found = []
        for folder in sorted(layout.runs.glob("*")):
            try:
                record = json.loads((folder / "assignment.json").read_text())
                found.append(cls(layout, client, Assignment.of(record["assignment"]), record["slot"], wrap, policy))
            except (FileNotFoundError, ValueError):  # The run never began, or a power cut emptied the file.
                shutil.rmtree(folder, ignore_errors=True)
        latest = {each.assignment.run: each for each in sorted(found, key=lambda each: each.assignment.attempt)}
        for superseded in (each for each in found if each not in latest.values()):
            superseded._delete()
        return list(latest.values())

    def give_up(self) -> None:
        """End a run that the server has cancelled, or given to another node."""
        self._is_lost = True
        self.aborted.set()

    def _delete(self) -> None:
        for folder in (self.folder, self.execution.checkpoints):
            shutil.rmtree(folder, ignore_errors=True)

    def run_and_report(self, on_slot_free: Callable[[Report], None], turn: Turn | None = None) -> None:
        """A timed run has a `turn`, and starts only once the commands ahead of it have ended."""
        self.delivery.start()
        threading.Thread(target=self._prefetch, daemon=True).start()
        saved = self.folder / "report.json"
        with turn or contextlib.nullcontext():
            report = json.loads(saved.read_text()) if saved.exists() else self._report(self._execute(turn))
        with contextlib.suppress(OSError):
            write_private(saved, json.dumps(report))
        self.executed.set()
        on_slot_free(report)
        if report["ending"] not in (Ending.INTERRUPTED, Ending.MACHINE_FAULT):
            shutil.rmtree(self.layout.resume_dir(self.assignment), ignore_errors=True)
        if self.delivery.finish(report) or self._is_lost:
            self._delete()

    def _execute(self, turn: Turn | None) -> Outcome:
        try:
            record = {"assignment": asdict(self.assignment), "slot": self.slot}
            write_private(self.folder / "assignment.json", json.dumps(record))
            self.execution.log.touch()
            if not self.execution.has_begun:  # Otherwise a failure here would leave its command running.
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
        report["sandbox"] = self.execution.launcher.sandbox
        report["began"] = self.execution.has_begun
        measurement = {name: self.masker.within(value) for name, value in report["measurement"].items()}
        texts = {
            name: self.masker.within(report[name])
            for name in ("detail", "warnings", "data_writes", "outside_writes", "links")
        }
        texts["warnings"] = texts["warnings"][:MAX_PATHS_REPORTED]
        return report | texts | {"measurement": measurement, "kept": kept_files.listing(self._kept)}

    def _prefetch(self) -> None:
        """While the command runs, start a spare supervisor and fetch the upcoming commits."""
        if not self.executed.wait(PREFETCH_AFTER_S):
            with contextlib.suppress(OSError):
                standby.start_one()
            fetching.fetch_ahead(self.client, self.layout.repository(self.assignment), self.assignment)
