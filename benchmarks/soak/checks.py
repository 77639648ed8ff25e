"""What must be true once the climb has ended. Each check returns its faults."""

import re
import time
from collections import Counter
from pathlib import Path

import psutil

from benchmarks.soak import project
from tests.support.audit import faults_in_history, jobs_of, log_of
from tests.support.site import Folder, Site
from tests.support.waiting import is_alive

SETTLE_S = 15


def is_at_rest(site: Site) -> bool:
    """The climb has ended, or has asked for help that nobody will give."""
    ((status, trouble),) = site.query("SELECT status, trouble FROM climbs_climb")
    return bool(trouble) or (status != "active" and not site.query("SELECT 1 FROM climbs_run WHERE ended_at IS NULL"))


class Endings:
    """Every way in which each job has been seen to end."""

    def __init__(self, site: Site) -> None:
        self.site, self.seen = site, {}

    def look(self) -> int:
        for job, *state in self.site.query("SELECT id, status, ended_at FROM climbs_job"):
            if state[1] or job in self.seen:
                self.seen.setdefault(job, set()).add(tuple(state))
        return len(self.seen)

    def faults(self, climb: Folder, experiments: int) -> list[str]:
        self.look()
        status, jobs = climb.get("status/"), jobs_of(climb)
        times = {job["id"]: len(self.seen.get(job["id"], ())) for job in jobs}
        faults = [f"Job {job} ended {count} times." for job, count in times.items() if count != 1]
        lost = [job for job in jobs if job["status"] in ("failed", "cancelled")]
        faults += [f"Job {job['id']} {job['status']}: {job['result']}" for job in lost]
        ideas = Counter(job["name"] for job in jobs if job["origin"] == "agent")
        faults += [f"{name} became {count} jobs." for name, count in ideas.items() if count > 1]
        memories = self.site.query("SELECT job_id, COUNT(*) FROM memory_memory_jobs GROUP BY job_id")
        faults += [f"Job {job} is remembered {count} times." for job, count in memories if count > 1]
        if status["status"] != "completed" or len(jobs) <= experiments:
            faults.append(f"After {len(jobs)} jobs the climb is {status['agent']}: {status['reason']}")
        return faults


def in_history(climb: Folder) -> list[str]:
    """Besides the usual, main's code must hold the change of each merged idea, and of no other."""
    climb("checkout", "main", "--force")
    changed = set(re.findall(r"PART_(\d+) = 0.0 \+", climb.read("config.py")))
    merged = [job for job in jobs_of(climb) if job["status"] == "merged"]
    diffs = "".join(climb.get(f"jobs/{job['id']}/diff/")["diff"] for job in merged if job["origin"] != "baseline")
    wrong = changed ^ set(re.findall(r"^\+PART_(\d+) ", diffs, re.MULTILINE))
    return faults_in_history(climb) + [f"Main and the merged jobs disagree on part {part}." for part in wrong]


def _executions(site: Site) -> Counter[int]:
    return Counter(map(int, Path(site.env["LEDGER"]).read_text().split()))


def in_runs(climb: Folder) -> list[str]:
    faults, executions = [], _executions(climb.site)
    for run, status, seed, score, attempt, detail in climb.site.query(
        "SELECT id, status, seed, score, attempt, detail FROM climbs_run"
    ):
        if executions[seed] > attempt:
            faults.append(f"Run {run} was executed {executions[seed]} times for {attempt} claims.")
        if status not in ("succeeded", "cancelled"):
            faults.append(f"Run {run} is {status}. {detail}")
        elif status == "succeeded" and log_of(climb, {"id": run}) != project.whole_log(seed, score):
            faults.append(f"The log of run {run} is not whole.")
    return faults


def in_server_log(site: Site) -> list[str]:
    """A crash is tried again and so may do no harm, but no kill should cause one."""
    crashes = Counter(re.findall(r"Step (\w+) \d+ crashed", site.server_log()))
    return [f"Steps of the kind {kind} crashed {count} times." for kind, count in crashes.items()]


def cost_of_the_kills(site: Site) -> str:
    executions = _executions(site)
    ((resumed,),) = site.query("SELECT COUNT(*) FROM climbs_step WHERE attempt > 1")
    again = executions.total() - len(executions)
    return f"{len(executions)} runs, of which {again} were executed again. {resumed} steps were resumed."


def in_processes(site: Site) -> list[str]:
    """They are known by a variable that runs inherit too."""
    deadline_s = time.monotonic() + SETTLE_S
    while True:
        every = psutil.process_iter(["environ", "cmdline"])
        left = [p for p in every if (p.info["environ"] or {}).get("LEDGER") == site.env["LEDGER"] and is_alive(p.pid)]
        if not left or time.monotonic() > deadline_s:
            return [f"Process {process.pid} is left: {' '.join(process.info['cmdline'])}" for process in left]
        time.sleep(0.5)
