"""What a climb's short runs have shown, and whether they are still worth making."""

import math
import shlex
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from statistics import median

from django.db.models import F, QuerySet

from autolab.climbs.fleet.queries.runs import why_it_does_not_count
from autolab.climbs.models import Climb, Run
from autolab.climbs.verdicts import thresholds
from autolab.climbs.verdicts.short_runs import SHARED_SEED, Pair, Record, Scores, Step
from autolab.climbs.verdicts.snapshot import Purpose

RUNS_OF_MAINS_REMEMBERED = 30


def short_runs_of(climb: Climb) -> QuerySet[Run]:
    """Those of the present `--screen` command."""
    runs = climb.runs.filter(purpose=Purpose.SHORT, evaluation=climb.short_evaluation)
    return runs.exclude(status=Run.Status.CANCELLED).defer("series", "by_step")


class ShortRuns:
    def __init__(self, climb: Climb) -> None:
        self._climb = climb
        self._ended = short_runs_of(climb).filter(ended_at__isnull=False).order_by("-ended_at")

    @cached_property
    def _of_mains(self) -> list[Run]:
        """Oldest first."""
        return list(self._ended.filter(job=None)[:RUNS_OF_MAINS_REMEMBERED])[::-1]

    @cached_property
    def record(self) -> Record:
        mains = defaultdict[tuple[int, str], dict[int, float]](dict)
        for run in self._of_mains:
            if run.score is not None:
                mains[run.revision_id, run.hardware_class][run.given_seed] = run.score
        judged = self._ended.exclude(short_gain=None)
        steps = judged.values_list("short_step", flat=True)[: thresholds.PAIRS_REMEMBERED]
        run_in_full = judged.filter(job__screen__revision=F("revision"), job__screen__ended_at__isnull=False)
        rows = run_in_full.values_list("short_gain", "job__evidence", "job__screen__status")
        pairs = [
            Pair(gain, evidence["gain"] if evidence else -math.inf)
            for gain, evidence, status in rows[: thresholds.PAIRS_REMEMBERED]
            if gain is not None and (evidence or status == Run.Status.STOPPED)
        ]
        return Record(list(mains.values()), pairs[::-1], [Step(step) for step in steps][::-1], self._twins(mains))

    def _twins(self, mains: Mapping[tuple[int, str], Scores]) -> list[tuple[Scores, Scores]]:
        scored = self._ended.exclude(job=None).exclude(score=None)
        on_other_seeds = scored.exclude(shared_seed=SHARED_SEED).values("revision")
        rows = scored.filter(revision__in=on_other_seeds)
        twins = defaultdict[tuple[int, int, str], dict[int, float]](dict)
        for revision, base, hardware, seed, score in rows.values_list(
            "revision", "revision__base", "hardware_class", "shared_seed", "score"
        ):
            twins[revision, base, hardware][seed or 0] = score or 0
        return [(own, mains[base, hardware]) for (_, base, hardware), own in twins.items() if (base, hardware) in mains]

    @cached_property
    def problem(self) -> str:
        """Why experiments skip their short run, if they do."""
        if self._of_mains and (latest := self._of_mains[-1]).score is None:
            return f"Main's short run {why_it_does_not_count(latest, self._climb.metric)}"
        durations_s = [run.duration_s for run in self._of_mains if run.duration_s and run.score is not None]
        if durations_s and (full_s := self._climb.run_s) and median(durations_s) > thresholds.MOST_SHORT_COST * full_s:
            return f"A short run takes {median(durations_s) / full_s:.0%} of a full run's time, and so saves none."
        if not self.record.is_trusted:
            figures = (
                f"over {len(self.record.pairs)} experiments, their rank correlation is {self.record.agreement:.2f}"
            )
            return f"Short runs do not predict full runs: {figures}."
        return ""


def warnings_of(climb: Climb) -> list[str]:
    warnings = []
    if climb.screen_command and (problem := ShortRuns(climb).problem):
        warnings.append(f"{problem} Experiments now run in full. Choose another with `autolab settings --screen CMD`.")
    if climb.suggested_screen:
        command = f"autolab settings --screen {shlex.quote(climb.suggested_screen)}"
        warnings.append(f"The planner suggests a short run, to try ideas more cheaply. To accept it, run: {command}")
    return warnings
