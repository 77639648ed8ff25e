"""What must be true of a climb at rest, whatever has been killed on the way."""

import re
from collections import Counter

from autolab.common.git import Git


def jobs_of(folder):
    jobs = []
    while page := folder.get(f"jobs/?limit=500&offset={len(jobs)}"):
        jobs += page
    return jobs[::-1]


def log_of(folder, run):
    return folder.site.api.request("GET", f"climbs/{folder.project}/runs/{run['id']}/log/").text


def faults_in_history(folder):
    """Each merge is on main's branch once and was announced once, and every job's commit can be fetched."""
    site, jobs = folder.site, jobs_of(folder)
    ((climb,),) = site.query(f"SELECT id FROM climbs_climb WHERE slug = '{folder.project.split('/')[1]}'")
    git = Git(site.home / "server" / "repositories" / f"{climb}.git")
    merged = Counter(
        j["id"] for j in jobs if j["status"] == "merged" and j["origin"] != "baseline" and not j["merged_in"]
    )
    events = site.query(f"SELECT text FROM climbs_event WHERE climb_id = '{climb}' AND kind = 'new_best'")
    reachable = set(git.line("rev-list", "--all").split())
    checks = {
        "the branch is not at main": git.line("rev-parse", "main") == folder.get("status/")["main"],
        "main's commits are not the merged jobs": Counter(re.findall(r"Experiment: (\w+)", git.line("log", "main")))
        == merged,
        "merges and their announcements differ in number": len(events) == len(merged),
        "a job's commit has no ref": {job["commit"] for job in jobs if job["commit"]} <= reachable,
        "the repository is damaged": git.attempt("fsck", "--no-dangling").returncode == 0,
    }
    return [fault for fault, holds in checks.items() if not holds]
