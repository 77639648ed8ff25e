"""Climb while the server's parts, the nodes and their links are killed, frozen, cut off and slowed at random.

    python -m benchmarks.soak [--stack production|embedded] [--faults 1000] [--seed 0]

Every process is real and on loopback, and only the model and the coding agent are scripted. Nobody steps in. After the
last fault the climbs run to their end. The exit status is 1 if anything was lost, doubled, left running, or failed.
"""

import argparse
import contextlib
import os
import random
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from benchmarks.researcher import tally
from benchmarks.soak import checks, project
from benchmarks.soak.chaos import Chaos
from benchmarks.soak.outsiders import Outsiders
from tests.support.cable import Cable
from tests.support.services import Postgres, Redis
from tests.support.site import GOAL, Folder, Site, SplitSite

FAULTS_PER_JOB, HEAD_START = 3, 20


def installation(given: argparse.Namespace, folder: Path, cleanup: contextlib.ExitStack) -> tuple[Site, Cable]:
    """The site, and its link to the model."""
    model = cleanup.enter_context(contextlib.closing(project.Rememberer()))
    cable = cleanup.enter_context(contextlib.closing(Cable(model.server.server_port)))
    env = {"AUTOLAB_MODEL": "local:scripted", "AUTOLAB_MODEL_URL": f"{cable.url}/v1", "AUTOLAB_SMALL_MODEL": ""}
    env |= {"PYTHONDONTWRITEBYTECODE": ""}  # Or each restart would compile Django and Celery again.
    env |= {"AUTOLAB_LEASE_S": str(given.lease), "LEDGER": str(folder / "ledger")}
    if given.stack == "embedded":
        return Site(folder, **env), cable
    postgres, redis = (cleanup.enter_context(contextlib.closing(kind().start())) for kind in (Postgres, Redis))
    return SplitSite(folder, postgres, redis, **env), cable


def soak(given: argparse.Namespace, site: Site, to_model: Cable) -> list[str]:
    """Returns what went wrong."""
    climb = Folder(site.start(), site.folder / "project").write(project.files(given.faults // 3))
    climb("init", "-y", "--start", "--no-internet", "--max-experiments", str(20 + given.faults * 2 // 3), *GOAL)
    outsiders, endings, started_s = Outsiders(climb), checks.Endings(site), time.monotonic()
    with contextlib.closing(Chaos(outsiders, to_model, given.nodes, random.Random(given.seed))) as chaos:
        climb.status_when(lambda status: status["counts"]["merged"])
        with outsiders.working(), endings.watching():
            while chaos.faults.total() < given.faults:
                time.sleep(chaos.dice.uniform(0, 2 * given.every))
                _await_progress(chaos, endings)
                print(
                    f"{time.monotonic() - started_s:5.0f} s {len(endings.seen):4} ended  {chaos.strike()}",
                    file=sys.stderr,
                )
            chaos.heal()
        unrest = checks.come_to_rest(climb, given.minutes * 60, chaos.restart)
    print(f"{given.stack}: {time.monotonic() - started_s:.0f} s, at a load average of {os.getloadavg()[2]:.1f}.")
    print(f"{chaos.faults.total()} faults: {tally(chaos.faults)}.")
    print(f"Jobs: {tally(Counter(status for (status,) in site.query('SELECT status FROM climbs_job')))}.")
    print(checks.work_done(site))
    in_climbs = [each for folder in (climb, outsiders.climb) for each in endings.faults(folder)]
    return [*unrest, *in_climbs, *checks.in_history(climb), *checks.in_runs(climb, outsiders.climb)]


def _await_progress(chaos: Chaos, endings: checks.Endings) -> None:
    """On a slow machine the faults must wait, or they would hit only programs that are still starting."""
    deadline_s = time.monotonic() + 60
    while chaos.faults.total() > FAULTS_PER_JOB * len(endings.seen) + HEAD_START and time.monotonic() < deadline_s:
        chaos.restart()
        time.sleep(0.5)


def arguments(words: Sequence[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--stack", choices=["production", "embedded"], default="production")
    parser.add_argument("--faults", type=int, default=1000)
    parser.add_argument("--nodes", type=int, default=4)
    parser.add_argument("--every", type=float, default=1, help="The mean seconds between faults, which may overlap.")
    parser.add_argument("--lease", type=float, default=10, help="AUTOLAB_LEASE_S.")
    parser.add_argument("--minutes", type=float, default=15, help="How long the climbs may take to end afterwards.")
    parser.add_argument("--seed", type=int, default=0, help="Of the faults' kinds, targets and lengths.")
    parser.add_argument("--keep", type=Path, help="A new folder to leave the logs in.")
    given = parser.parse_args(words)
    if given.keep and given.keep.exists():
        parser.error(f"{given.keep} already exists. Name a new folder.")
    return given


def problems_of(given: argparse.Namespace) -> list[str]:
    with contextlib.ExitStack() as cleanup:
        folder = (given.keep or Path(cleanup.enter_context(tempfile.TemporaryDirectory()))).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        site, to_model = installation(given, folder, cleanup)
        with contextlib.closing(site):
            problems = soak(given, site, to_model)
        return problems + checks.in_server_log(site) + checks.in_processes(site)


if __name__ == "__main__":
    found = problems_of(arguments())
    print("\n".join(f"WRONG: {each}" for each in found) or "Nothing was lost, doubled, left running or failed.")
    sys.exit(bool(found))
