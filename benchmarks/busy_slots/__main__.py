"""How busy two slots stay when each run takes 2 s, and so does each call to the model.

    python -m benchmarks.busy_slots [--seconds 90] [--openevolve-python OTHER_ENV/bin/python]

Busy is the time from each run's start to its finish, over slots times the window. The whole window begins when the
first run starts. The steady one leaves out its first 20 s, in which the baseline is measured and the queue first fills.
Screens and confirmations count. A repeat of main counts only if a job was given its verdict against that main later.

The target is for the steady window, and the exit status is 1 if it is missed. Run it on a quiet machine.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.busy_slots import ours, rival, timeline
from benchmarks.busy_slots.timeline import Run

TARGET = 0.9
WARM_UP_S = 20


def report(name: str, measure: Callable[[Path, float], tuple[list[Run], str]], folder: Path, window_s: float) -> float:
    """Prints one system's figures, and returns how busy it was in the steady window."""
    folder.mkdir(parents=True)
    load_before = os.getloadavg()[0]
    runs, remarks = measure(folder, window_s)
    first_s = min(run.started_s for run in runs if run.started_s < run.finished_s)
    whole, steady = (timeline.shares(runs, first_s + skip_s, first_s + window_s) for skip_s in (0, WARM_UP_S))
    print(f"\n{name:<40}{f'0-{window_s:g} s':>10}{f'{WARM_UP_S}-{window_s:g} s':>10}")
    print(f"{'busy':<40}{timeline.busy(whole):>10.1%}{timeline.busy(steady):>10.1%}")
    for kind in timeline.KINDS:
        if whole[kind] or measure is ours.measure:
            print(f"{'  + ' if kind in timeline.BUSY else '  - '}{kind:<36}{whole[kind]:>10.1%}{steady[kind]:>10.1%}")
    print(remarks)
    print(f"Load average on {os.cpu_count()} cores: {load_before:.1f} before, {os.getloadavg()[0]:.1f} after.")
    return timeline.busy(steady)


def report_rival(python: Path | None, folder: Path, window_s: float) -> None:
    if python is None:
        print("\nOpenEvolve is skipped. Install it in another environment, and name that with --openevolve-python.")
    elif version := rival.version_in(python):
        report(f"OpenEvolve {version}", partial(rival.measure, python=python.absolute()), folder, window_s)
    else:
        print(f"\nOpenEvolve is skipped: {python} does not run, or does not have it.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=int, default=90, help="The whole window.")
    parser.add_argument("--openevolve-python", type=Path, help="The interpreter of an environment that has OpenEvolve.")
    parser.add_argument("--keep", type=Path, help="A new folder to leave the records and logs in.")
    given = parser.parse_args()
    if given.seconds <= WARM_UP_S:
        parser.error(f"--seconds must be more than the {WARM_UP_S} s of warming up.")
    if given.keep and given.keep.exists():
        parser.error(f"{given.keep} already exists. Name a new folder.")
    with tempfile.TemporaryDirectory() as scratch:
        folder = (given.keep or Path(scratch)).resolve()
        steady = report("AutoLab", ours.measure, folder / "autolab", given.seconds)
        report_rival(given.openevolve_python, folder / "openevolve", given.seconds)
    print(f"\nThe target of {TARGET:.0%} is {'met' if steady >= TARGET else 'MISSED'}: {steady:.1%} when steady.")
    sys.exit(steady < TARGET)


if __name__ == "__main__":
    main()
