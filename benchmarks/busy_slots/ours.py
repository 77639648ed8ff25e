"""AutoLab's turn: a real server, workers and node, with a scripted model that takes its time."""

import contextlib
import math
import sqlite3
import time
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from benchmarks import researcher
from benchmarks.busy_slots import timeline
from benchmarks.busy_slots.timeline import CALL_S, OVERTIME_S, RUN_S, SLOTS, Run
from benchmarks.researcher import tally
from tests.support.model import Request
from tests.support.site import GOAL, Folder, Site
from tests.support.waiting import eventually


class SlowResearcher(researcher.Researcher):
    def answer(self, request: Request) -> Any:
        time.sleep(CALL_S)
        return super().answer(request)


def measure(folder: Path, window_s: float) -> tuple[list[Run], str]:
    with contextlib.closing(SlowResearcher(gain_every=8)) as model:
        site = Site(folder, AUTOLAB_MODEL="local:scripted", AUTOLAB_MODEL_URL=f"{model.url}/v1", AUTOLAB_SMALL_MODEL="")
        site.env.pop("AUTOLAB_DATABASE_URL", None)
        with contextlib.closing(site):
            _climb(site, window_s)
            runs, jobs = _runs(site), _rows(site, "SELECT status FROM climbs_job WHERE origin != 'baseline'")
    endings, calls = Counter(job["status"] for job in jobs), Counter(request.role for request in model.requests)
    return runs, f"Jobs: {tally(endings)}.\nModel calls: {tally(calls)}."


def _climb(site: Site, window_s: float) -> None:
    files = researcher.project(f"import time; time.sleep({RUN_S})", ideas=int(window_s))
    project = Folder(site.start(), site.folder / "project").write(files)
    project("init", "-y", *GOAL)
    project.serve("--slots", str(SLOTS))
    project.status_when(lambda status: status["nodes"])
    project("start")
    first = eventually(lambda: _rows(site, "SELECT started_at FROM climbs_run WHERE started_at"), "a first run")[0]
    time.sleep(max(0, _seconds(first["started_at"]) + window_s + OVERTIME_S - time.time()))


def _runs(site: Site) -> list[Run]:
    judged_until = _last_verdicts(site)
    return [_run(row, judged_until.get(row["revision_id"], 0)) for row in _rows(site, "SELECT * FROM climbs_run")]


def _last_verdicts(site: Site) -> dict[int, float]:
    """For each main, when the last job that was weighed against it ended."""
    verdicts = _rows(
        site,
        "SELECT base_id, MAX(job.ended_at) AS at FROM climbs_job job "
        "JOIN climbs_revision revision ON revision.job_id = job.id "
        "WHERE job.evidence IS NOT NULL AND job.ended_at IS NOT NULL GROUP BY base_id",
    )
    return {verdict["base_id"]: _seconds(verdict["at"]) for verdict in verdicts}


def _run(row: sqlite3.Row, judged_until_s: float) -> Run:
    queued, claimed, started, finished, ended = (
        _seconds(row[f"{moment}_at"]) for moment in ("created", "claimed", "started", "finished", "ended")
    )
    if row["finished_at"] is None:
        # It was cancelled, or never began. Whatever time it held a slot is not busy.
        return Run(timeline.PREPARING, queued, min(claimed, ended), ended, ended)
    repeat = timeline.NEEDED_REPEATS if finished < judged_until_s else timeline.SPARE_REPEATS
    kind = {"screen": timeline.SCREENS, "confirm": timeline.CONFIRMATIONS, "repeat": repeat}[row["purpose"]]
    return Run(kind, queued, claimed, started, finished)


def _rows(site: Site, query: str) -> list[sqlite3.Row]:
    path = site.home / "server" / "autolab.sqlite3"
    with contextlib.closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as record:
        record.row_factory = sqlite3.Row
        return record.execute(query).fetchall()


def _seconds(stamp: str | None) -> float:
    return datetime.fromisoformat(stamp).replace(tzinfo=UTC).timestamp() if stamp else math.inf
