"""Whether this machine is healthy enough to take a run, and which of its GPUs are free."""

import contextlib
import logging
import time
from collections.abc import Sequence
from pathlib import Path

from autolab.common.errors import Refused
from autolab.node_agent import disk
from autolab.node_agent.gpu_watch import GpuWatch
from autolab.node_agent.layout import Layout
from autolab.node_agent.leased_run import LeasedRun
from autolab.node_agent.registration import Setup

CLEAR_EVERY_S = 3600

logger = logging.getLogger(__name__)


class NodeHealth:
    def __init__(self, layout: Layout, setup: Setup) -> None:
        self._layout, self._setup, self._watch = layout, setup, GpuWatch(setup.gpus)
        self._clear_at = 0.0
        self.problem = ""
        self.taken_gpus: list[str] = []

    def look(self, running: Sequence[LeasedRun], folders: Sequence[Path] = (), gpus: Sequence[str] = ()) -> None:
        """`folders` and `gpus` are those that the agent's commands are using."""
        before = self.problem, self.taken_gpus
        self.problem = self._disk_problem(running, folders) or self._gpu_problem(running, gpus)
        if bool(self.problem) != bool(before[0]):
            logger.warning("%s", f"Taking no runs. {self.problem}" if self.problem else "Taking runs again.")
        if newly_taken := [gpu for gpu in self.taken_gpus if gpu not in before[1]]:
            logger.info("Leaving GPU %s alone while someone else uses it.", ", ".join(newly_taken))

    def _disk_problem(self, running: Sequence[LeasedRun], folders: Sequence[Path]) -> str:
        root, in_use = self._layout.root, [each for leased in running for each in leased.execution.slot.folders_in_use]
        in_use += folders
        disk.trim(root, in_use)
        if disk.shortage(root, self._setup.min_free_bytes):
            disk.remove_unused(root, in_use, unused_for_s=0)
        elif time.monotonic() > self._clear_at:
            disk.remove_unused(root, in_use)
            disk.remove_old_resume_dirs(self._layout.resume_dirs)
            self._clear_at = time.monotonic() + CLEAR_EVERY_S
        return disk.shortage(root, self._setup.min_free_bytes)

    def _gpu_problem(self, running: Sequence[LeasedRun], gpus: Sequence[str]) -> str:
        try:
            if not self._setup.shares_gpus:
                self.taken_gpus = self._watch.taken([*gpus, *(gpu for each in running for gpu in each.assignment.gpus)])
        except Refused as error:
            return str(error)
        return ""

    def record_gpu_use(self, running: Sequence[LeasedRun]) -> None:
        if uses := [leased.gpu_use for leased in running if leased.assignment.gpus and leased.execution.is_past_prep]:
            with contextlib.suppress(Refused):
                self._watch.sample(uses)
