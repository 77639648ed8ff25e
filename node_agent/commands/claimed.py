"""A command that this node has claimed. Its state is in its folder, so a restarted daemon never runs it twice."""

import contextlib
import json
import logging
import os
import shutil
import threading
import time
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

import psutil

from autolab.common.client import Client, Rejected, Unreachable
from autolab.common.files import MAX_FILE_BYTES, matches
from autolab.common.home import write_private
from autolab.common.protocol import (
    COMMAND_EXCERPT_BYTES,
    MAX_FILES_KEPT,
    MAX_PATHS_REPORTED,
    CommandEnding,
    CommandOrder,
    Confinement,
)
from autolab.common.text import as_displayed, plain
from autolab.node_agent import confinement, fetching
from autolab.node_agent.commands.scratch import Scratch, written_in
from autolab.node_agent.layout import Layout
from autolab.node_agent.prep import POLL_S, Aborted
from autolab.node_agent.registration import Setup
from autolab.node_agent.stage import Exit, Stage
from autolab.node_agent.turns import Turn

MAX_MEMORY_BYTES = 16 * 1024**3
MAX_OUTPUT_BYTES = 32 * 1024**2
MAX_WRITTEN_FILE_BYTES = 2 * 1024**3
MAX_PROCESSES = 512
RETRY_S = 1
_BYTES = {"Content-Type": "application/octet-stream"}

Report = dict[str, Any]
logger = logging.getLogger(__name__)


class ClaimedCommand:
    def __init__(self, layout: Layout, client: Client, setup: Setup, order: CommandOrder, start_by: float) -> None:
        """`start_by` is the time, by `time.time`, after which the command is given up if it has not started."""
        self._layout, self._client, self._setup, self.order, self.start_by = layout, client, setup, order, start_by
        self.folder = layout.commands / order.id
        self.stage, self._log = Stage(self.folder / "stage"), self.folder / "log"
        self.aborted = threading.Event()
        self.seat: int | None = None
        self.gpus: list[str] = []
        self.scratch: Scratch | None = None

    @classmethod
    def recover(cls, layout: Layout, client: Client, setup: Setup) -> list[Self]:
        found = []
        for folder in sorted(layout.commands.glob("*")):
            try:
                saved = json.loads((folder / "order.json").read_text())
            except (FileNotFoundError, ValueError):
                shutil.rmtree(folder, ignore_errors=True)
                continue
            found.append(command := cls(layout, client, setup, CommandOrder.of(saved["order"]), saved["start_by"]))
            if command.stage.has_begun:
                command.take_seat(saved["seat"], saved["gpus"])
        return found

    def save(self) -> None:
        saved = {"order": asdict(self.order), "start_by": self.start_by, "seat": self.seat, "gpus": self.gpus}
        write_private(self.folder / "order.json", json.dumps(saved))

    def take_seat(self, seat: int, gpus: Sequence[str]) -> None:
        self.seat, self.gpus = seat, list(gpus)
        self.scratch = Scratch(
            self._layout, self.order, f"shell-{seat}", self.folder, self._setup.wrap, self._setup.policy.is_for_all
        )

    @property
    def is_overdue(self) -> bool:
        return self.aborted.is_set() or time.time() > self.start_by

    def execute(self, turn: Turn) -> Report:
        try:
            if not self.stage.has_begun:
                while not turn.wait(POLL_S):
                    if self.is_overdue:
                        return not_started("A run whose score is a time is still going, and must not be disturbed.")
                self._begin()
            while (ended := self.stage.wait(POLL_S)) is None:
                if self.aborted.is_set():
                    self.stage.stop("interrupted")
            return self._report(ended)
        except Aborted:
            return not_started("The node was stopped.")
        except Exception as error:
            logger.warning("Command %s failed: %s", self.order.id[:8], error, exc_info=not isinstance(error, OSError))
            return _lost(str(error))

    def _begin(self) -> None:
        assert self.scratch
        scratch, setup = self.scratch, self.order.setup
        self.save()
        fetching.fetch(self._client, self._layout.repository(setup), setup, self.aborted)
        scratch.set_up()
        variables = scratch.variables(self.gpus)
        command_line, limits = self._command_line(scratch), limits_for(self._setup)
        self.stage.begin(command_line, scratch.tree.path, variables, self._log, self.order.timeout_s, limits)

    def _command_line(self, scratch: Scratch) -> list[str]:
        shell = ["bash", "-o", "pipefail", "-c"] if shutil.which("bash") else ["sh", "-c"]
        assert self._setup.shell
        if self._setup.shell == Confinement.NONE:
            for name in ("tmp", "home"):
                (scratch.temporary / name).mkdir(exist_ok=True)
            return confinement.wrapped([*shell, self.order.text], self._setup.wrap)
        sandbox = scratch.sandbox(self._setup.shell_reads, has_gpus=bool(self.gpus))
        return sandbox.command_line(self._setup.shell, [*shell, self.order.text])

    def _report(self, ended: Exit) -> Report:
        assert self.scratch
        if ended.reason in ("interrupted", "vanished"):
            return _lost("The node was stopped while the command ran.")
        duration_s = (ended.finished_at or 0) - (ended.started_at or 0)
        report = {"ending": ended.reason, "exit_code": ended.exit_code, "duration_s": max(0, duration_s)}
        written = written_in(self.scratch.tree, self.order.setup)
        return report | {"output": _excerpt(self._log), "notes": self.scratch.notes, "written": written}

    def deliver(self, report: Report) -> None:
        """Report until the server answers. If this node is stopped first, the next daemon reports instead."""
        while True:
            try:
                self._client.post(f"node/commands/{self.order.id}/finish/", **self._with_files_sent(report))
                break
            except Unreachable:
                if self.aborted.wait(RETRY_S):
                    return
            except Rejected as error:
                if error.status in (401, 409) or report["ending"] == CommandEnding.LOST:
                    break
                # The server sends a command again until it has a report, so it must get one that it accepts.
                report = _lost(f"The server refused its report: {error}")
            except OSError as error:
                report = _lost(str(error))
        shutil.rmtree(self.folder, ignore_errors=True)

    def _with_files_sent(self, report: Report) -> Report:
        """Upload the files to keep. The report lists those that were deleted, and any that could not be sent."""
        written = [path for path in report.get("written", []) if path.isprintable() and path == path.strip()]
        wanted = [path for path in written if matches(path, self.order.keep)]
        report = report | {"written": [path for path in written if path not in wanted][:MAX_PATHS_REPORTED]}
        if report.get("exit_code") != 0 or not wanted:
            return report
        assert self.scratch
        tree = self.scratch.tree.path
        deleted = [path for path in wanted if not os.path.lexists(tree / path)]
        if problem := _why_not_kept(tree, wanted, deleted):
            return report | {"notes": [*report["notes"], problem]}
        for path in (path for path in wanted if path not in deleted):
            place = {"path": path, "is_executable": bool((tree / path).stat().st_mode & 0o100)}
            route, content = f"node/commands/{self.order.id}/files/", (tree / path).read_bytes()
            self._client.request("POST", route, params=place, data=content, headers=_BYTES)
        return report | {"deleted": deleted}


def limits_for(setup: Setup) -> dict[str, int]:
    return {
        "memory_bytes": min(MAX_MEMORY_BYTES, psutil.virtual_memory().available // 2),
        "log_bytes": MAX_OUTPUT_BYTES,
        "file_bytes": MAX_WRITTEN_FILE_BYTES,
        "processes": MAX_PROCESSES,
        "free_bytes": setup.min_free_bytes,
    }


def not_started(reason: str) -> Report:
    return {"ending": CommandEnding.NOT_STARTED, "notes": [reason]}


def _lost(reason: str) -> Report:
    return {"ending": CommandEnding.LOST, "notes": [plain(reason).strip()[:300] or "The node failed."]}


def _why_not_kept(tree: Path, paths: Sequence[str], deleted: Sequence[str]) -> str:
    if len(paths) > MAX_FILES_KEPT:
        return f"{len(paths):,} files match, and at most {MAX_FILES_KEPT} can be kept at once."
    for path in (path for path in paths if path not in deleted):
        # The daemon is not confined, so it must never follow a link that the command made.
        if (tree / path).resolve() != tree / path or not (tree / path).is_file() or not os.access(tree / path, os.R_OK):
            return f"{path[:200]} is not an ordinary, readable file."
        if (tree / path).stat().st_size > MAX_FILE_BYTES or len(path) > 500:
            return f"{path[:200]} is over the limit of {MAX_FILE_BYTES // 1024**2} MB, or its path is too long."
    return ""


def _excerpt(log: Path) -> str:
    """The start and the end of the output."""
    with contextlib.suppress(FileNotFoundError), log.open("rb") as file:
        skipped = log.stat().st_size - 2 * COMMAND_EXCERPT_BYTES
        if skipped <= 0:
            return as_displayed(file.read().decode(errors="replace"))
        head = file.read(COMMAND_EXCERPT_BYTES)
        file.seek(skipped, os.SEEK_CUR)
        parts = (head, f"[{skipped:,} bytes left out]".encode(), file.read(COMMAND_EXCERPT_BYTES))
        return "\n".join(as_displayed(part.decode(errors="replace")) for part in parts)
    return ""
