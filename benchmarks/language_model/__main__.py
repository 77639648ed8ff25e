"""Replays climbs on the recorded curves, prints the table in docs/saving.md, and exits with 1 if a target is missed."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from statistics import fmean

import click
import numpy as np

from benchmarks.language_model.edits import FOR_CHOOSING, FOR_REPORTING
from benchmarks.language_model.recorded import Recorded, effect_of, luck
from benchmarks.verdicts.contest import Result, saving_autolab, saving_peer
from benchmarks.verdicts.figures import Figures, gain_ratio, ratio_text
from benchmarks.verdicts.saving_peer import Way

NIGHTS = {"24 runs, each edit once": (24, False), "100 runs, edits again and again": (100, True)}
SHORT_WAYS = [Way(short_margin=margin) for margin in (-0.04, -0.02, -0.01, 0, 0.01, 0.02, 0.05)]
CUT_WAYS = [Way(cut=cut) for cut in product((0.1, 0.2, 0.3, 0.5), (-0.02, 0, 0.02, 0.05, 0.1))]
TARGETS = {"AutoLab": 1.1, "AutoLab, with a short run": 1.5}


def climbs_of(names: Sequence[str], night: str, seeds: range, play: Callable[..., Result]) -> list[Result]:
    budget, repeats_gains = NIGHTS[night]
    return [play(Recorded(names, seed, repeats_gains=repeats_gains), budget, seed) for seed in seeds]


def peer(way: Way) -> Callable[..., Result]:
    return lambda task, budget, _: saving_peer(task, budget, way)


def best_way(ways: list[Way], night: str, seeds: range) -> Way:
    """The peer's constants are chosen as ours were, on the other half of the edits."""
    return max(ways, key=lambda way: sum(each.gain for each in climbs_of(FOR_CHOOSING, night, seeds, peer(way))))


def report(names: Sequence[str], night: str, seeds: range) -> list[str]:
    first_runs: list[tuple[float, bool]] = []

    def ours(*given: object, **options: bool) -> Result:
        result, lab = saving_autolab(*given, **options)  # type: ignore[arg-type]
        first_runs.extend(lab.first_runs if options == {"screens": False} else [])
        return result

    rules = {
        "Keep-if-better": peer(Way()),
        "Keep-if-better, with a fixed early cut": peer(best_way(CUT_WAYS, night, seeds)),
        "Keep-if-better, with the short run": peer(best_way(SHORT_WAYS, night, seeds)),
        "AutoLab, with `--stop-early off`": partial(ours, screens=False, stops=False),
        "AutoLab": partial(ours, screens=False),
        "AutoLab, with a short run": partial(ours, screens=True),
    }
    results, misses = {rule: climbs_of(names, night, seeds, play) for rule, play in rules.items()}, []
    click.echo(f"\n| {night} | Real gain | In loss | False merges | Useless changes |\n|---|--:|--:|--:|--:|")
    for rule, own in results.items():
        ratio, figures = gain_ratio(own, results["Keep-if-better"]), Figures.of(own, NIGHTS[night][0])
        shares = f"{figures.false_share:.1%} | {figures.useless_share:.0%}"
        click.echo(f"| {rule} | {ratio_text(ratio)} | {figures.gain:.3f} | {shares} |")
        misses += [f"{rule}: {night}"] if ratio and ratio[0] < TARGETS.get(rule, 0) else []
    winners, losers = ([stopped for effect, stopped in first_runs if (effect >= 0) is wins] for wins in (True, False))
    click.echo(f"\nStopped early: {fmean(losers):.1%} of the harmful edits, and {fmean(winners):.1%} of the others.")
    return misses


@click.command()
@click.option("--climbs", default=200, type=click.IntRange(min=2))
@click.option("--choosing", is_flag=True, help="Use the half of the edits on which constants are chosen.")
def main(climbs: int, choosing: bool) -> None:
    """Compare AutoLab with keep-if-better on the language model."""
    names, (residuals, full, short) = FOR_CHOOSING if choosing else FOR_REPORTING, luck()
    noise, effects = residuals[:, -2].std(), np.array([effect_of(name)[-2] for name in names])
    click.echo(
        f"The noise is {noise:.4f}. On one seed, revisions correlate by {full:.2f}, or {short:.2f} in short runs."
    )
    click.echo(
        f"Of {len(names)} edits, {sum(effects > noise)} gain more than that, and {sum(effects < -noise)} lose more."
    )
    misses = [miss for night in NIGHTS for miss in report(names, night, range(climbs))]
    click.echo("\n" + ("\n".join(f"Missed: {miss}" for miss in misses) or "Every target is met."))
    sys.exit(bool(misses))


if __name__ == "__main__":
    main()
