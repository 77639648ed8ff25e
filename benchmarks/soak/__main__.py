"""Climb through 300 experiments on 4 nodes, while the server's parts, the broker and the daemons are killed at random.

    python -m benchmarks.soak [--stack production|embedded] [--experiments 300] [--seed 0]

Every process is real and on loopback, and only the model is scripted. Nobody steps in. It then checks that every job
ended exactly once, that main's history is whole, that every log is complete and that no process is left. The exit
status is 1 if any of that is untrue, or if the climb has not ended within --minutes.
"""

import argparse
import contextlib
import os
import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.researcher import tally
from benchmarks.soak import checks, project
from benchmarks.soak.chaos import Chaos
from tests.support.services import Postgres, Redis
from tests.support.site import GOAL, Folder, Site, SplitSite


def installation(given: argparse.Namespace, folder: Path, cleanup: contextlib.ExitStack) -> Site:
    model = cleanup.enter_context(contextlib.closing(project.Rememberer(gain_every=10)))
    env = {"AUTOLAB_MODEL": "local:scripted", "AUTOLAB_MODEL_URL": f"{model.url}/v1", "AUTOLAB_SMALL_MODEL": ""}
    env |= {"AUTOLAB_LEASE_S": str(given.lease), "LEDGER": str(folder / "ledger")}
    if given.stack == "embedded":
        return Site(folder, **env)
    postgres, redis = (cleanup.enter_context(contextlib.closing(kind().start())) for kind in (Postgres, Redis))
    return SplitSite(folder, postgres, redis, **env)


def soak(given: argparse.Namespace, site: Site) -> list[str]:
    """Returns the faults."""
    climb = Folder(site.start(), site.folder / "project").write(project.files(given.experiments))
    climb("init", "-y", "--start", "--no-internet", "--max-experiments", str(given.experiments), *GOAL)
    chaos, endings = Chaos(climb, given.nodes, random.Random(given.seed)), checks.Endings(site)
    started_s = time.monotonic()
    while not checks.is_at_rest(site) and time.monotonic() - started_s < 60 * given.minutes:
        time.sleep(chaos.dice.uniform(0, 2 * given.every))
        blow = chaos.strike()
        print(f"{time.monotonic() - started_s:5.0f} s {endings.look():4} ended  {blow}", file=sys.stderr)
    chaos.heal()
    print(f"{given.stack}: {time.monotonic() - started_s:.0f} s, at a load average of {os.getloadavg()[1]:.1f}.")
    print(f"Killed {chaos.blows.total()} times: {tally(chaos.blows)}.")
    print(f"Jobs: {tally(Counter(status for (status,) in site.query('SELECT status FROM climbs_job')))}.")
    print(checks.cost_of_the_kills(site))
    if not checks.is_at_rest(site):
        print("The climb is still moving, so the checks may see two different moments of it.")
    return [*endings.faults(climb, given.experiments), *checks.in_history(climb), *checks.in_runs(climb)]


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--stack", choices=["production", "embedded"], default="production")
    parser.add_argument("--experiments", type=int, default=300)
    parser.add_argument("--nodes", type=int, default=4)
    parser.add_argument("--every", type=float, default=10, help="The mean seconds between kills.")
    parser.add_argument("--lease", type=float, default=10, help="AUTOLAB_LEASE_S.")
    parser.add_argument("--minutes", type=float, default=60, help="Give up after this long.")
    parser.add_argument("--seed", type=int, default=0, help="Of the order of the kills.")
    parser.add_argument("--keep", type=Path, help="A new folder to leave the logs in.")
    given = parser.parse_args()
    if given.keep and given.keep.exists():
        parser.error(f"{given.keep} already exists. Name a new folder.")
    return given


def main() -> None:
    given = arguments()
    with contextlib.ExitStack() as cleanup:
        folder = (given.keep or Path(cleanup.enter_context(tempfile.TemporaryDirectory()))).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        with contextlib.closing(installation(given, folder, cleanup)) as site:
            faults = soak(given, site)
        faults += checks.in_server_log(site) + checks.in_processes(site)
    print("\n".join(f"FAULT: {fault}" for fault in faults) or "No fault.")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
