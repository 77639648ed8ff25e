"""Prints the table of simulated short runs in docs/saving.md, and exits with 1 if a target is missed."""

import sys
from statistics import fmean

import click

from benchmarks.verdicts.contest import saving_autolab, saving_peer
from benchmarks.verdicts.figures import Figures, gain_ratio, ratio_text
from benchmarks.verdicts.saving_peer import Way
from benchmarks.verdicts.tasks import GOOD, MISLEADING, ROUGH, USELESS, Simulated

BUDGET = 200
PEER_MARGINS = (-2, -1, 0, 1, 2, 3)
LEAST_WITH_GOOD, LEAST_WITH_BAD, MOST_FALSE_MERGES = 1.5, 0.85, 0.05


@click.command()
@click.option("--climbs", default=100, type=click.IntRange(min=2))
@click.option("--first-seed", default=10_000, help="The rule's constants were chosen on seeds below 1,000.")
def main(climbs: int, first_seed: int) -> None:
    """Compare AutoLab with a short run with keep-if-better, and with itself without one."""
    seeds, misses = range(first_seed, first_seed + climbs), []
    click.echo(
        "| World | Short run | Real gain | Against none | Keep-if-better with it | False merges | Trusted at the end |"
    )
    click.echo("|---|---|--:|--:|--:|--:|--:|")
    for world in "steady", "late":
        plain = [saving_peer(Simulated(world, GOOD, seed), BUDGET, Way()) for seed in seeds]
        without = [saving_autolab(Simulated(world, GOOD, seed), BUDGET, seed, screens=False)[0] for seed in seeds]
        for short in GOOD, ROUGH, USELESS, MISLEADING:
            played = [saving_autolab(Simulated(world, short, seed), BUDGET, seed, screens=True) for seed in seeds]
            ours, labs = zip(*played, strict=True)
            ways = (
                [saving_peer(Simulated(world, short, s), BUDGET, Way(each)) for s in seeds] for each in PEER_MARGINS
            )
            theirs = max(ways, key=lambda results: sum(result.gain for result in results))
            ratios = gain_ratio(ours, plain), gain_ratio(ours, without), gain_ratio(theirs, plain)
            false, trusted = Figures.of(ours, BUDGET).false_share, fmean(lab.shorts.is_trusted for lab in labs)
            click.echo(
                f"| {world} | {short.name} | {' | '.join(map(ratio_text, ratios))} | {false:.1%} | {trusted:.0%} |"
            )
            ratio, least = (ratios[0], LEAST_WITH_GOOD) if short is GOOD else (ratios[1], LEAST_WITH_BAD)
            if not ratio or ratio[0] < least or false > MOST_FALSE_MERGES:
                misses.append(f"{world}, {short.name}")
    click.echo("\n" + ("\n".join(f"Missed: {miss}" for miss in misses) or "Every target is met."))
    sys.exit(bool(misses))


if __name__ == "__main__":
    main()
