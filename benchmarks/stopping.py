"""How often the stop line ends a run that would have finished level with main or better, on real training curves.

    python -m benchmarks.stopping CURVES.json

The curves are the validation losses of 20 methods, with 4 to 8 seeds each, from the optimization track of
https://github.com/KellerJordan/modded-nanogpt at commit f411b3d3 (MIT), run by its contributors. The file is a list
with an item for each method: {"runs": [[[step, loss], ...], ...]}.

Every method is main in turn, for all runs of the others.
"""

import json
import random
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from statistics import fmean, stdev

import click

from autolab.climbs.verdicts.stopping import Finished, MainCurve, stop_line
from autolab.common.direction import Direction
from autolab.scores.measurement import StepCurve
from autolab.scores.stop_line import StopLine

DOWN = Direction.MINIMIZE
MOST_WRONG = 0.02
Method = list[StepCurve]
History = Callable[[Method, list[Method], random.Random], list[StepCurve]]
HISTORIES: dict[str, History] = {
    "Nothing": lambda main, others, rng: [],
    "5 other methods": lambda main, others, rng: [rng.choice(each) for each in rng.sample(others, 5)],
    "18 other methods": lambda main, others, rng: [rng.choice(each) for each in others],
    "10 changes that do nothing": lambda main, others, rng: rng.choices(main, k=10),
    "40 changes that do nothing": lambda main, others, rng: rng.choices(main, k=40),
}
"""What the climb has run to its end before. The method under test is never among them."""


def read_methods(path: Path) -> list[Method]:
    methods = json.loads(path.read_text())
    return [[StepCurve("step", [*map(tuple, run)], run[-1][0]) for run in method["runs"]] for method in methods]


def is_stopped(line: StopLine | None, run: StepCurve) -> bool:
    """Every step takes a second."""
    so_far = (replace(run, points=run.points[:end]) for end in range(1, len(run.points)))
    return bool(line and any(line.why_stop(each, each.points[-1][0], DOWN, best_counts=False) for each in so_far))


def level_runs_stopped(methods: list[Method], history: History, *, prints_total: bool) -> Iterator[bool]:
    """Level is within twice main's noise. Main has had three runs."""
    rng = random.Random(0)
    for main in methods:
        curve, finals = MainCurve(main[:3], DOWN), [run.points[-1][1] for run in main]
        for method in (each for each in methods if each is not main):
            earlier = history(main, [each for each in methods if each is not main and each is not method], rng)
            line = stop_line(curve, main[0].total, [Finished(each, curve) for each in earlier], is_audit=False)
            for run in method:
                if run.points[-1][1] <= fmean(finals) + 2 * stdev(finals):
                    yield is_stopped(line, run if prints_total else replace(run, total=0))


@click.command(help=__doc__)
@click.argument("curves", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def main(curves: Path) -> None:
    methods, worst = read_methods(curves), 0.0
    click.echo(
        "| Finished before | Runs | Stopped, if they print their total steps | If they do not |\n|---|--:|--:|--:|"
    )
    for name, history in HISTORIES.items():
        stops = [list(level_runs_stopped(methods, history, prints_total=each)) for each in (True, False)]
        click.echo(f"| {name} | {len(stops[0]):,} | {fmean(stops[0]):.1%} | {fmean(stops[1]):.1%} |")
        worst = max(worst, *map(fmean, stops))
    sys.exit(worst > MOST_WRONG)


if __name__ == "__main__":
    main()
