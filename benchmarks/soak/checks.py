"""What must be true once the climb has ended. Each check returns its faults."""

import contextlib
import re
import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import psutil
import psycopg

from benchmarks.soak import project
from tests.support.audit import faults_in_history, jobs_of, log_of
from tests.support.site import Folder, Site
from tests.support.waiting import is_alive

SETTLE_S = 15
_UNFINISHED = {
    "The climb is still active": "SELECT status FROM climbs_climb WHERE slug = 'project' AND status != 'completed'",
    "A climb asks for help": "SELECT trouble FROM climbs_climb WHERE trouble != ''",
    "A job is open": "SELECT id, status FROM climbs_job WHERE ended_at IS NULL",
    "A run is open": "SELECT id, status FROM climbs_run WHERE ended_at IS NULL",
    "A run's uploads never ended": "SELECT id FROM climbs_run WHERE log_end IS NOT NULL",
    "A command is open": "SELECT id, status FROM climbs_command WHERE ended_at IS NULL",
    "A session is open": "SELECT id FROM climbs_agentsession WHERE ended_at IS NULL",
    "A step is running": "SELECT id, kind FROM climbs_step WHERE status = 'running' AND kind != 'advance'",
}


def come_to_rest(climb: Folder, within_s: float, restart: Callable[[], None]) -> list[str]:
    """Let the open experiments be the last, and return whatever is still unfinished when the time is up."""
    site, deadline_s = climb.site, time.monotonic() + within_s
    climb("settings", "--max-experiments", str(len(jobs_of(climb)) + 1))
    while True:
        restart()
        left = [f"{what}: {row}." for what, query in _UNFINISHED.items() for row in site.query(query)]
        folders = (path for kind in ("runs", "commands", "sessions") for path in site.home.glob(f"nodes/*/{kind}/*"))
        left += [f"A node still has {path.relative_to(site.home)}." for path in folders]
        if not left or time.monotonic() > deadline_s:
            return left
        time.sleep(1)


class Endings:
    """Every way in which each job has been seen to end."""

    def __init__(self, site: Site) -> None:
        self.site, self.seen = site, {}

    def look(self) -> int:
        for job, *state in self.site.query("SELECT id, status, ended_at FROM climbs_job"):
            if state[1] or job in self.seen:
                self.seen.setdefault(job, set()).add(tuple(state))
        return len(self.seen)

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        def watch() -> None:
            while not done.wait(2):
                with contextlib.suppress(psycopg.OperationalError, sqlite3.OperationalError):
                    self.look()

        done, thread = threading.Event(), threading.Thread(target=watch)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def faults(self, climb: Folder) -> list[str]:
        self.look()
        jobs = jobs_of(climb)
        times = {job["id"]: len(self.seen.get(job["id"], ())) for job in jobs}
        faults = [f"Job {job} ended {count} times." for job, count in times.items() if count != 1]
        lost = [job for job in jobs if job["status"] in ("failed", "cancelled")]
        faults += [f"Job {job['id']} {job['status']}: {job['result']}" for job in lost]
        ideas = Counter(job["name"] for job in jobs if job["origin"] == "agent")
        faults += [f"{name} became {count} jobs." for name, count in ideas.items() if count > 1]
        memories = self.site.query("SELECT job_id, COUNT(*) FROM memory_memory_jobs GROUP BY job_id")
        faults += [f"Job {job} is remembered {count} times." for job, count in memories if count > 1]
        return faults


def in_history(climb: Folder) -> list[str]:
    """Besides the usual, main's code must hold the change of each merged idea, and of no other."""
    climb("checkout", "main", "--force")
    changed = set(re.findall(r"PART_(\d+) = 0.0 \+", climb.read("config.py")))
    merged = [job for job in jobs_of(climb) if job["status"] == "merged"]
    diffs = "".join(climb.get(f"jobs/{job['id']}/diff/")["diff"] for job in merged if job["origin"] != "baseline")
    wrong = changed ^ set(re.findall(r"^\+PART_(\d+) ", diffs, re.MULTILINE))
    ideas = [job for job in jobs_of(climb) if job["origin"] == "agent" and job["commit"]]
    return (
        faults_in_history(climb)
        + [*_miscoded(climb, ideas)]
        + [f"Main and the merged jobs disagree on part {part}." for part in wrong]
    )


def _miscoded(climb: Folder, ideas: list[dict]) -> Iterator[str]:
    """Whoever coded it, and however often they were interrupted, an idea makes its one change once."""
    for job in ideas:
        added = re.findall(r"^\+(PART_.*\n)", climb.get(f"jobs/{job['id']}/diff/")["diff"], re.MULTILINE)
        if added != [project.change(int(job["name"].split()[-1]))[1]]:
            yield f"Job {job['id']}, {job['name']}, adds {added}."


def _executions(site: Site) -> Counter[str]:
    """By the run's id and attempt."""
    return Counter(Path(site.env["LEDGER"]).read_text().split())


def in_runs(*climbs: Folder) -> list[str]:
    site, by_slug = climbs[0].site, {climb.project.partition("/")[2]: climb for climb in climbs}
    faults = [f"Attempt {name} was executed {times} times." for name, times in _executions(site).items() if times > 1]
    columns = "slug, r.id, r.status, purpose, ending, coalesce(shared_seed, seed), score, detail"
    for slug, run, status, purpose, ending, seed, score, detail in site.query(
        f"SELECT {columns} FROM climbs_run r JOIN climbs_climb c ON c.id = climb_id"
    ):
        climb, is_test_of_node = by_slug[slug], (purpose, ending) == ("check", "machine_fault")
        if status not in ("succeeded", "cancelled") and not is_test_of_node:
            faults.append(f"Run {run} is {status}. {detail}")
        elif status == "succeeded" and log_of(climb, {"id": run}) != project.whole_log(seed, score):
            faults.append(f"The log of run {run} is not whole.")
    return faults


def in_server_log(site: Site) -> list[str]:
    """A crash is tried again and so may do no harm, but no kill should cause one."""
    crashes = Counter(re.findall(r"Step (\w+) \d+ crashed", site.server_log()))
    return [f"Steps of the kind {kind} crashed {count} times." for kind, count in crashes.items()]


def work_done(site: Site) -> str:
    attempts = _executions(site)
    runs = len({name.partition(".")[0] for name in attempts})
    counted = {
        "shell commands": "climbs_command",
        "of them lost or not started": "climbs_command WHERE ending IN ('lost', 'not_started')",
        "ideas handed in": "climbs_event WHERE kind = 'handed_in'",
        "takes that expired": "climbs_event WHERE kind = 'take_expired'",
        "sessions of the coding agent": "climbs_agentsession",
        "of them lost or crashed": "climbs_agentsession WHERE ending IN ('lost', 'crashed', 'hung')",
    }
    counts = ", ".join(f"{site.query(f'SELECT COUNT(*) FROM {rows}')[0][0]} {what}" for what, rows in counted.items())
    return f"{runs} runs, {len(attempts) - runs} executions again, {counts}."


def in_processes(site: Site) -> list[str]:
    """They are known by a variable that runs inherit too."""
    deadline_s = time.monotonic() + SETTLE_S
    while True:
        every = psutil.process_iter(["environ", "cmdline"])
        left = [p for p in every if (p.info["environ"] or {}).get("LEDGER") == site.env["LEDGER"] and is_alive(p.pid)]
        if not left or time.monotonic() > deadline_s:
            return [f"Process {process.pid} is left: {' '.join(process.info['cmdline'])}" for process in left]
        time.sleep(0.5)
