"""Keep-if-better on one slot, plain or with one of the usual ways to spend less on losers."""

from dataclasses import dataclass

from benchmarks.verdicts.tasks import SHORT_COST, Idea, Task


@dataclass(frozen=True)
class Way:
    short_margin: float | None = None
    """An idea runs in full unless its short run is worse than main's by more than this."""
    cut: tuple[float, float] | None = None
    """A share of the run, and how far behind main a run must then be to be stopped."""


def adopted(task: Task, budget: float, way: Way) -> list[Idea]:
    """The ideas that it adopts in the time of `budget` full runs."""
    main: list[Idea] = []
    best, best_short, left = task.full_run(main), task.short_run(main, 1), budget - 1
    left -= 0 if way.short_margin is None else SHORT_COST
    while left >= 1:
        changes = [*main, task.next_idea()]
        short = best_short
        if way.short_margin is not None:
            short, left = task.short_run(changes, 1), left - SHORT_COST
            if short < best_short - way.short_margin or left < 1:
                continue
        scores = task.full_run(changes)
        if way.cut and scores[at := round(way.cut[0] * len(scores)) - 1] < best[at] - way.cut[1]:
            left -= way.cut[0]
            continue
        left -= 1
        if scores[-1] > best[-1]:
            main, best, best_short = changes, scores, short
    return main
