"""The advance step, which reads a climb's rows and does whatever is due. It is safe to run at any time."""

from collections.abc import Callable

from autolab.climbs.engine.actions import lifecycle, refill
from autolab.climbs.experiments.actions import (
    baseline,
    confirming,
    final_test,
    manual_merges,
    pruning,
    screening,
    secondary,
    short_runs,
    verdicts,
)
from autolab.climbs.experiments.actions.turn import Stale, Turn
from autolab.climbs.models import Climb, Step

# In order of urgency. Each makes at most one change, and returns whether it did.
MOVES: tuple[Callable[[Turn], bool], ...] = (
    baseline.advance,
    short_runs.advance,
    screening.note_failure,
    screening.conclude,
    confirming.close_if_broken,
    manual_merges.advance,
    secondary.advance,
    lifecycle.complete_on_target,
    verdicts.apply_rule,
    lifecycle.finish_baseline,
    baseline.end_when_measured,
    refill.resume_planner,
    refill.refill_queue,
    pruning.advance,
    lifecycle.complete_on_limit,
    final_test.run_on_completion,
)
MAX_MOVES = 1000


def advance(step: Step) -> None:
    for _ in range(MAX_MOVES):
        turn = Turn(step)
        try:
            if turn.climb.status == Climb.Status.SETTING_UP or not any(move(turn) for move in MOVES):
                turn.climb.repository.point_branch(turn.climb.main.commit)
                return
        except Stale:
            continue
    raise RuntimeError(f"the climb was still changing after {MAX_MOVES} moves")
