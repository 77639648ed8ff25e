"""Executing one run: check out, prep, run, evaluate.

Each stage saves its state in the run's folder, so a restarted daemon goes through the same code, skips what has
finished and reattaches to whatever is still running.
"""

import contextlib
import re
import shlex
import shutil
import threading
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from autolab.common.protocol import LOG_CHUNK_BYTES, VANISHED, Assignment, Ending
from autolab.common.text import plain
from autolab.node_agent import run_files, shell
from autolab.node_agent.confining.policy import Policy
from autolab.node_agent.launching import Launcher
from autolab.node_agent.layout import Layout
from autolab.node_agent.log_trimming import LogTrimmer
from autolab.node_agent.logs import ScoreFollower, error_line, last_output
from autolab.node_agent.observations import Observations, Observer
from autolab.node_agent.prep import POLL_S, Aborted, PrepKeys, acquired
from autolab.node_agent.preparation import Preparation
from autolab.node_agent.stage import Exit, Stage
from autolab.node_agent.trackers import TrackerFollower
from autolab.scores.measurement import Measurement
from autolab.scores.metrics_file import FILE_NAMES

Report = dict[str, Any]

_one_prep_at_a_time = threading.Lock()
_MACHINE_FAULT = re.compile(
    "uncorrectable (ECC|NVLink)|fallen off the bus|CUDA driver initialization failed|Driver/library version mismatch"
    "|busy or unavailable|No space left on device|Disk quota exceeded|Stale file handle"
    "|EADDRINUSE|[Aa]ddress already in use"
)
_NETWORK_FAULT = re.compile(
    "Temporary failure in name resolution|Network is unreachable|Connection reset by peer|(Read|Connection) timed out"
    "|ReadTimeoutError|IncompleteRead|50[234] (Server Error|Bad Gateway|Service Unavailable|Gateway Time)"
)
_WAS_PAUSED = "It printed faster than its log could be read, so it was paused at times and took longer. Print less."
PREP_RETRIES_S = (5, 15, 40, 120)
"""The pauses before each new try of a prep that could not reach the network."""


@dataclass(frozen=True)
class Outcome:
    ending: Ending
    detail: str = ""
    exit: Exit = field(default_factory=lambda: Exit("not started"))
    measurement: Measurement = field(default_factory=Measurement)
    interpreter: str = ""
    observations: Observations = field(default_factory=Observations)

    def as_report(self) -> Report:
        times = {"started_at": self.exit.started_at, "finished_at": self.exit.finished_at}
        report = {name: datetime.fromtimestamp(at, UTC).isoformat() for name, at in times.items() if at}
        facts = {"ending": self.ending, "detail": self.detail, "interpreter": self.interpreter}
        numbers = {"exit_code": self.exit.exit_code, "peak_memory_mb": self.exit.peak_memory_mb}
        return report | facts | numbers | asdict(self.observations) | {"measurement": asdict(self.measurement)}


class Execution:
    def __init__(
        self,
        layout: Layout,
        folder: Path,
        assignment: Assignment,
        slot: int,
        aborted: threading.Event,
        wrap: str = "",
        policy: Policy | None = None,
    ) -> None:
        self.assignment, self.aborted, self.wrap = assignment, aborted, wrap
        self.log, self.output = folder / "log", folder / "output"
        self.stages = {name: Stage(folder / name) for name in ("prep", "run", "eval")}
        self.checkpoints = layout.checkpoints / folder.name
        self._trimmers = {name: LogTrimmer(self.log, folder / name / "read") for name in self.stages}
        self.layout, self.slot = layout, Preparation(layout, assignment, slot, folder)
        self.tree, self.shared = self.slot.tree, layout.shared_prep(assignment)
        self._observer = Observer(self.slot, folder, self.shared.periods)
        self.launcher = Launcher(layout, folder, assignment, self.slot, self._observer, wrap, policy or Policy())

    @property
    def has_begun(self) -> bool:
        return any(stage.has_begun for stage in self.stages.values())

    @property
    def is_past_prep(self) -> bool:
        return self.stages["run"].has_begun

    def _end_processes(self) -> None:
        for stage in self.stages.values():
            while stage.has_begun and stage.wait(POLL_S) is None:
                stage.stop("interrupted")

    def execute(self) -> Outcome:
        """The commit must already be in the node's repository."""
        assignment, repository = self.assignment, self.layout.repository(self.assignment)
        entries = repository.entries(assignment.commit) if assignment.prep_command else {}
        keys = PrepKeys.of(assignment.prep_command, entries, self.layout.data_links(assignment), repository.read_blob)
        try:
            with self.shared.admitted(keys, self.aborted):
                failed_prep = None if self.is_past_prep else self._prepare(keys)
                return self._with_warnings(failed_prep or self._observed(self._run_and_score()))
        finally:
            self._end_processes()
            self.launcher.clean_up()

    def _with_warnings(self, outcome: Outcome) -> Outcome:
        begun = [(name, stage) for name, stage in self.stages.items() if stage.has_begun]
        found = [*map(plain, self.launcher.blocked(begun)), *[_WAS_PAUSED] * outcome.exit.was_paused]
        warnings = [*(each[:5000] for each in found), *outcome.observations.warnings]
        return replace(outcome, observations=replace(outcome.observations, warnings=warnings))

    def _observed(self, outcome: Outcome) -> Outcome:
        self.slot.cache.move_new_data(self.tree.path, self.slot.data_links)
        used, observations = self._observer.finish(outcome.exit.started_at or 0, is_wrapped=bool(self.wrap))
        return replace(outcome, interpreter=used or self._interpreter(), observations=observations)

    def _run_and_score(self) -> Outcome:
        assignment = self.assignment
        if not self.is_past_prep:
            self._observer.begin()
        ran = self._run("run", assignment.run_command, Ending.CRASHED)
        if not assignment.eval_command:
            return ran
        if ran.exit.exit_code != 0:
            return replace(ran, measurement=replace(ran.measurement, score=None))
        return self._evaluate(ran)

    def _prepare(self, keys: PrepKeys) -> Outcome | None:
        """Returns an outcome only if prep failed."""
        if not self.assignment.prep_command:
            self.slot.reset_without_prep()
            return None
        layer = None if self.stages["prep"].has_begun else self.slot.choose_layer(keys)
        if layer and self.slot.reuse(keys, layer):
            return None
        with self._one_at_a_time(self.shared.deciding, keys), self.slot.underway(keys):
            if layer:
                self.slot.await_layer(layer, self.aborted)
                if self.slot.reuse(keys, layer):
                    return None
                self.slot.clear_for_prep(keys, layer)
            with self._one_at_a_time(_one_prep_at_a_time, keys):
                ended = self._run_prep()
            if ended.exit_code == 0:
                self.slot.keep(keys, self._observer.notes("prep"))
                return None
        failure = self._failure("prep", ended, Ending.PREP_FAILED)
        return replace(failure, ending=Ending.PREP_FAILED) if failure.ending == Ending.TIMED_OUT else failure

    def _run_prep(self) -> Exit:
        stage, pauses_s = self.stages["prep"], iter(PREP_RETRIES_S)
        while True:
            ended = self._supervise("prep", self.assignment.prep_command, self.assignment.prep_timeout_s)
            self._read_chunk("prep", None)
            was_cut_off = ended.exit_code and _NETWORK_FAULT.search(last_output(self.log, stage.log_offset or 0))
            if not was_cut_off or (pause_s := next(pauses_s, None)) is None:
                return ended
            with self.log.open("a") as log:
                log.write(f"\n[AutoLab: the network failed. Prep runs again in {pause_s:g} s.]\n")
            if self.aborted.wait(pause_s):
                raise Aborted
            stage.clear()

    def _one_at_a_time(self, lock: threading.Lock, keys: PrepKeys) -> contextlib.AbstractContextManager[None]:
        """Take `lock`, unless the prep only installs packages and so shares nothing with another."""
        return acquired(lock, self.aborted) if keys.shared else contextlib.nullcontext()

    def _evaluate(self, ran: Outcome) -> Outcome:
        """Run the eval command. Only what that command itself prints or writes is scored."""
        if not self.stages["eval"].has_begun:
            self.slot.restore_protected_files()
            for name in FILE_NAMES:
                with contextlib.suppress(FileNotFoundError):
                    (self.output / name).rename(self.output / f"run-{name}")
        scored = self._run("eval", self.assignment.eval_command, Ending.EVAL_FAILED)
        if scored.ending == Ending.NO_METRIC and not scored.detail and ran.measurement.score is not None:
            advice = "Only what the eval command prints or writes is scored, so have it print that"
            scored = replace(scored, detail=f"only the run command gave {self.assignment.metric}. {advice}")
        curves = {
            f"{name} (run)" if name in scored.measurement.series else name: c
            for name, c in ran.measurement.series.items()
        }
        peak_mb = max(ran.exit.peak_memory_mb or 0, scored.exit.peak_memory_mb or 0)
        return replace(
            scored,
            exit=replace(
                scored.exit, started_at=ran.exit.started_at, peak_memory_mb=peak_mb, was_paused=ran.exit.was_paused
            ),
            measurement=replace(
                scored.measurement, series=curves | scored.measurement.series, by_step=ran.measurement.by_step
            ),
        )

    def _run(self, name: str, command: str, if_it_fails: Ending) -> Outcome:
        stage, trackers = self.stages[name], TrackerFollower(self._observer.folder(name), [self.tree.path, self.output])
        follower = ScoreFollower(self.assignment, self.log, trackers).restored(self.checkpoints / name)
        ended = self._supervise(name, command, self.assignment.timeout_s, follower)
        follower.read_trackers(stage.began_at, has_ended=True)
        measurement = self._read_to_end(name, follower)
        if measurement.problem == "no_metric" and not (name == "run" and self.stages["eval"].has_begun):
            for piece in run_files.diverted_output(command, self.tree.path, stage.began_at):
                with self.log.open("ab") as log:
                    log.write(piece)
                self._read_chunk(name, follower)
            measurement = self._read_to_end(name, follower)
        if ended.exit_code != 0:
            return replace(self._failure(name, ended, if_it_fails), measurement=replace(measurement, score=None))
        is_missing = measurement.problem == "no_metric" and (name == "eval" or not self.assignment.eval_command)
        detail = (measurement.line or self._where_score_is(stage, follower)) if is_missing else ""
        return Outcome(Ending(measurement.problem or Ending.SCORED), detail, ended, measurement)

    def _read_to_end(self, name: str, follower: ScoreFollower) -> Measurement:
        # After a restart the log may go on into the next command's output.
        end = self.stages["eval"].log_offset if name == "run" else None
        while self._read_chunk(name, follower, end):
            if self.aborted.is_set():
                raise Aborted
        return follower.reader.finish(self.output)

    def _read_chunk(self, name: str, follower: ScoreFollower | None, end: int | None = None) -> int:
        """Read on, free what is no longer needed of a long log, and return the size read. Prep's output is not read."""
        if (start := self.stages[name].log_offset) is None:
            return 0
        size = follower.read_chunk(start, end) if follower else 0
        read_to = start + follower.read_bytes if follower else self.log.stat().st_size
        if self._trimmers[name].is_due(start, read_to):
            if follower:
                follower.save(self.checkpoints / name)
            self._trimmers[name].trim(start, read_to)
        return size

    def _where_score_is(self, stage: Stage, follower: ScoreFollower) -> str:
        for folder, prefix in ((self.tree.path, ""), (self.output, "$AUTOLAB_OUTPUT_DIR/")):
            if path := run_files.file_with_score(folder, stage.began_at, follower.scoring):
                advice = f"To score it, add `&& cat {prefix}{shlex.quote(path)}` to the command."
                return f"it wrote {self.assignment.metric} to {prefix}{path}, which is not read. {advice}"
        return ""

    def _supervise(self, name: str, command: str, timeout_s: int, follower: ScoreFollower | None = None) -> Exit:
        stage = self.stages[name]
        if not stage.has_begun:
            if self.aborted.is_set():
                raise Aborted
            self.launcher.begin(name, stage, command, timeout_s)
        is_behind = False
        while (ended := stage.wait(0 if is_behind else POLL_S)) is None:
            is_behind = self._read_chunk(name, follower) == LOG_CHUNK_BYTES
            if follower:
                follower.read_trackers(stage.began_at)
            if self.aborted.is_set():
                stage.stop("interrupted")
            elif follower and follower.reader.diverged:
                stage.stop("diverged")
            elif follower and name == "run" and not is_behind and (why := follower.why_stop(stage.elapsed_s)):
                stage.stop("stopped_early", why)
        if self.aborted.is_set():
            raise Aborted
        if ended.exit_code == 0:
            crash = shell.hidden_crash(
                stage.shell_records, self.tree.path, self.log, stage.log_offset or 0, must_do_work=name != "prep"
            )
            return replace(ended, exit_code=crash.status, hidden_crash=str(crash)) if crash else ended
        return ended

    def _failure(self, name: str, ended: Exit, ending: Ending) -> Outcome:
        match ended.reason:
            case "timed_out":
                limit_s = self.assignment.prep_timeout_s if name == "prep" else self.assignment.timeout_s
                return Outcome(Ending.TIMED_OUT, f"the {name} command had not ended after {limit_s} s", ended)
            case "diverged":
                return Outcome(Ending.NOT_FINITE, "", ended)
            case "stopped_early":
                return Outcome(Ending.STOPPED_EARLY, self.stages[name].stop_detail, ended)
            case "interrupted":
                return Outcome(Ending.INTERRUPTED)
            case "out_of_disk":
                return Outcome(Ending.MACHINE_FAULT, "Its log could not be written. The disk or a quota may be full.")
            case "vanished":
                return Outcome(Ending.MACHINE_FAULT, VANISHED)
        cause = error_line(self.log, self.stages[name].log_offset or 0)
        detail = ": ".join(filter(None, [ended.hidden_crash, cause]))
        return Outcome(Ending.MACHINE_FAULT if _MACHINE_FAULT.search(cause) else ending, detail, ended)

    def _interpreter(self) -> str:
        """The program that the run command starts, as this node's PATH resolves it."""
        program = next((word for word in self.assignment.run_command.split() if "=" not in word), "")
        return (shutil.which(program) if "/" not in program else None) or program
