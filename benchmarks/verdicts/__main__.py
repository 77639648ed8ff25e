"""Prints the tables of docs/verdicts.md, and exits with 1 if a target is missed."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

import click

from autolab.climbs.verdicts.snapshot import Policy
from autolab.common.direction import Direction
from benchmarks.verdicts.contest import autolab, keep_if_better
from benchmarks.verdicts.figures import Figures, gain_ratio
from benchmarks.verdicts.peer import Retry
from benchmarks.verdicts.worlds import DRIFTING, HARDER, LATE, NOISY, PLACEBO, STANDARD, World

RUNS_BY_SLOTS = {1: 200, 8: 400, 16: 900}
FEWER = (1, 4), (8, 10)
"""For the other worlds: slots, and by what the number of climbs is divided."""
MOST_FALSE_MERGES = 0.05
LEAST_MEAN_GAIN = {1: 0.95, 8: 1.05, 16: 1.05}
DEFAULT = Policy(Direction.MAXIMIZE)
CHEAPER = {
    "--repeats 1": Policy(Direction.MAXIMIZE, repeats=1),
    "--repeats 1 --min-gain 2": Policy(Direction.MAXIMIZE, repeats=1, min_gain=2),
    "--repeats 2": Policy(Direction.MAXIMIZE, repeats=2),
    "--repeats 3": Policy(Direction.MAXIMIZE, repeats=3),
    "--min-gain 2": Policy(Direction.MAXIMIZE, min_gain=2),
}
HEADING = (
    "\n| World | Slots | Climbs | Real gain | False merges | Keep-if-better's | Useless changes: ours, its "
    "| Inflation: during, at end | Keep-if-better's | Drift found |"
    "\n|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|"
)


@dataclass(frozen=True)
class Row:
    world: World
    slots: int
    ratio: float | None
    ours: Figures


def measure(world: World, slots: int, seeds: range, policy: Policy = DEFAULT, label: str = "") -> Row:
    runs = RUNS_BY_SLOTS[slots]
    ours = [autolab(world, runs, slots, seed, policy) for seed in seeds]
    ways = ([keep_if_better(world, runs, slots, seed, retry) for seed in seeds] for retry in Retry)
    theirs = max(ways, key=lambda results: sum(result.gain for result in results))
    ratio, both = gain_ratio(ours, theirs), [Figures.of(ours, runs), Figures.of(theirs, runs)]
    gain = f"{ratio[0]:.3f} ± {ratio[1]:.3f}" if ratio else ""
    false = [f"{each.false_share:.1%}" if ratio else f"{each.false_per_200_runs:.2f} in 200 runs" for each in both]
    useless = ", ".join(f"{each.useless_share:.0%}" for each in both) if ratio else ""
    inflations = f"{both[0].running_inflation:+.1f}, {both[0].inflation:+.1f}", f"{both[1].inflation:+.1f}"
    cells = [world.name + label, slots, len(seeds), gain, *false, useless, *inflations, f"{both[0].drift_share:.1%}"]
    click.echo("| " + " | ".join(map(str, cells)) + " |")
    return Row(world, slots, ratio[0] if ratio else None, both[0])


def misses(standard: Sequence[Row], harder: Sequence[Row]) -> Iterator[str]:
    for row in (*standard, *harder):
        place = f"{row.world.name}, {row.slots} slots"
        if row.ratio is None and row.ours.false_per_200_runs > 0.7:
            yield f"{place}: over 0.7 merges in 200 runs"
        elif row.ratio is not None and row.ours.false_share > MOST_FALSE_MERGES:
            yield f"{place}: false merges over {MOST_FALSE_MERGES:.0%}"
    for slots, least in LEAST_MEAN_GAIN.items():
        if (mean := fmean(row.ratio for row in standard if row.ratio is not None and row.slots == slots)) < least:
            yield f"{slots} slots: a mean real gain of {mean:.3f}, under {least}"


@click.command()
@click.option("--climbs", default=400, type=click.IntRange(min=20), help="Per row on one slot. Slower rows use fewer.")
@click.option("--first-seed", default=10_000, help="The rule's constants were chosen on seeds below 1,000.")
def main(climbs: int, first_seed: int) -> None:
    """Compare the verdict rule with keep-if-better."""

    def seeds(divisor: int) -> range:
        return range(first_seed, first_seed + max(climbs // divisor, 2))

    click.echo(HEADING)
    rows = [
        measure(world, slots, seeds(min(divisor, 2) if world is NOISY else divisor))  # A noisy climb has few merges.
        for slots, divisor in ((1, 1), (8, 4), (16, 10))
        for world in STANDARD
    ]
    click.echo(HEADING)
    harder = [measure(world, slots, seeds(divisor)) for slots, divisor in FEWER for world in HARDER]
    click.echo(HEADING)
    for slots, divisor in FEWER:
        for world in DRIFTING:
            measure(world, slots, seeds(2 * divisor))
    click.echo(HEADING)
    for flags, policy in {"default": DEFAULT, **CHEAPER}.items():
        for world in LATE, NOISY, PLACEBO:
            measure(world, 1, seeds(4), policy, label=f", `{flags}`")
    missed = list(misses(rows, harder))
    click.echo("\n" + ("\n".join(f"Missed: {miss}" for miss in missed) or "Every target is met."))
    sys.exit(bool(missed))


if __name__ == "__main__":
    main()
