"""Where the slots' time went, from when each run was queued, claimed, started and finished."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

SLOTS = 2
RUN_S = 2
CALL_S = 2
OVERTIME_S = 3 * RUN_S
"""Each system goes on this long after the window, so that the runs at its edge finish and are judged."""

SCREENS, CONFIRMATIONS, NEEDED_REPEATS = "screens", "confirmations", "repeats of main that a verdict used"
BUSY = (SCREENS, CONFIRMATIONS, NEEDED_REPEATS)
SPARE_REPEATS = "repeats that no verdict needed"
PREPARING, CLAIMING, EMPTY = "claimed: fetch, checkout, launch", "a run was ready, but unclaimed", "no run was ready"
KINDS = (*BUSY, SPARE_REPEATS, PREPARING, CLAIMING, EMPTY)


@dataclass(frozen=True)
class Run:
    kind: str
    queued_s: float
    claimed_s: float
    started_s: float
    finished_s: float


def shares(runs: Sequence[Run], start_s: float, end_s: float) -> dict[str, float]:
    """Each kind's part of slots times the window. They add up to one."""
    times = {at for run in runs for at in (run.queued_s, run.claimed_s, run.started_s, run.finished_s)}
    edges = sorted({start_s, end_s, *(at for at in times if start_s < at < end_s)})
    spent = dict.fromkeys(KINDS, 0.0)
    for early, late in itertools.pairwise(edges):
        for kind, slots in _uses(runs, early).items():
            spent[kind] += slots * (late - early) / (SLOTS * (end_s - start_s))
    return spent


def _uses(runs: Sequence[Run], at: float) -> Counter[str]:
    uses = [run.kind for run in runs if run.started_s <= at < run.finished_s]
    assert len(uses) <= SLOTS, "More runs overlap than there are slots."
    uses += [PREPARING for run in runs if run.claimed_s <= at < run.started_s]
    uses += [CLAIMING for run in runs if run.queued_s <= at < run.claimed_s]
    return Counter([*uses, *[EMPTY] * SLOTS][:SLOTS])


def busy(spent: dict[str, float]) -> float:
    return sum(spent[kind] for kind in BUSY)
