"""Prints the tables of docs/verdicts.md, and exits with 1 if a target is missed."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

import click

from autolab.climbs.verdicts.snapshot import Policy
from autolab.common.direction import Direction
from benchmarks.verdicts.contest import autolab, keep_if_better, reference
from benchmarks.verdicts.figures import Figures, gain_ratio
from benchmarks.verdicts.worlds import DRIFTING, HARDER, LATE, NOISY, PLACEBO, STANDARD, World

RUNS_BY_SLOTS = {1: 200, 8: 400, 16: 900}
DEFAULT = Policy(Direction.MAXIMIZE)
CHEAPER = {
    "--repeats 1": Policy(Direction.MAXIMIZE, repeats=1),
    "--repeats 1 --min-gain 2": Policy(Direction.MAXIMIZE, repeats=1, min_gain=2),
    "--repeats 2": Policy(Direction.MAXIMIZE, repeats=2),
    "--repeats 3": Policy(Direction.MAXIMIZE, repeats=3),
    "--min-gain 2": Policy(Direction.MAXIMIZE, min_gain=2),
}
HEADING = (
    "\n| World | Slots | Climbs | Real gain | False merges | Keep-if-better's "
    "| Inflation: during, at end | Keep-if-better's | Drift found |"
    "\n|---|--:|--:|--:|--:|--:|--:|--:|--:|"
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
    theirs = [keep_if_better(world, runs, slots, seed) for seed in seeds]
    ratio, both = gain_ratio(ours, theirs), [Figures.of(ours, runs), Figures.of(theirs, runs)]
    gain = f"{ratio[0]:.3f} ± {ratio[1]:.3f}" if ratio else ""
    false = [f"{each.false_share:.1%}" if ratio else f"{each.false_per_200_runs:.2f} in 200 runs" for each in both]
    inflations = f"{both[0].running_inflation:+.1f}, {both[0].inflation:+.1f}", f"{both[1].inflation:+.1f}"
    cells = [world.name + label, slots, len(seeds), gain, *false, *inflations, f"{both[0].drift_share:.1%}"]
    click.echo("| " + " | ".join(map(str, cells)) + " |")
    return Row(world, slots, ratio[0] if ratio else None, both[0])


def misses(rows: Sequence[Row]) -> Iterator[str]:
    for row in rows:
        yield from (f"{row.world.name}, {row.slots} slots: {miss}" for miss in _misses_of(row))
    if fmean(row.ratio for row in rows if row.ratio is not None and row.slots > 1) < 1.1:
        yield "8 and 16 slots: mean real gain under 1.1"


def _misses_of(row: Row) -> Iterator[str]:
    if row.ratio is None:
        if row.ours.false_per_200_runs > 0.7:
            yield "over 0.7 merges in 200 runs"
        return
    if row.ours.false_share > (most := 0.05 if row.world.noise == 1 else 0.08):
        yield f"false merges over {most:.0%}"
    if row.ratio < (least := 0.85 if row.slots == 1 else 0.95):
        yield f"real gain under {least}"


@click.command()
@click.option("--climbs", default=400, type=click.IntRange(min=20), help="Per row on one slot. Slower rows use fewer.")
@click.option("--first-seed", default=10_000, help="The rule's constants were chosen on seeds below 1,000.")
def main(climbs: int, first_seed: int) -> None:
    """Compare the verdict rule with keep-if-better."""

    def seeds(divisor: int) -> range:
        return range(first_seed, first_seed + max(climbs // divisor, 2))

    reference()
    click.echo(HEADING)
    rows = [
        measure(world, slots, seeds(min(divisor, 2) if world is NOISY else divisor))  # A noisy climb has few merges.
        for slots, divisor in ((1, 1), (8, 4), (16, 10))
        for world in STANDARD
    ]
    for worlds, fewer in (HARDER, 1), (DRIFTING, 2):
        click.echo(HEADING)
        for slots, divisor in (1, 4), (8, 10):
            for world in worlds:
                measure(world, slots, seeds(divisor * fewer))
    click.echo(HEADING)
    for flags, policy in {"default": DEFAULT, **CHEAPER}.items():
        for world in LATE, NOISY, PLACEBO:
            measure(world, 1, seeds(4), policy, label=f", `{flags}`")
    missed = list(misses(rows))
    click.echo("\n" + ("\n".join(f"Missed: {miss}" for miss in missed) or "Every target is met."))
    sys.exit(bool(missed))


if __name__ == "__main__":
    main()
