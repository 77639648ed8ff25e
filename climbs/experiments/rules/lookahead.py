"""How far ahead the planner and the tuner should work."""

import math

MAX_PER_SLOT = 6
MAX_WAITING = 48
SHORT_RUN_S = 3


def depth(slots: int, lead_s: float | None, run_s: float | None) -> int:
    """How many ideas to keep queued: one per slot, plus as many as the slots run while one is planned and coded.

    A longer queue would mean choosing ideas without results that could have been waited for.
    """
    in_preparation = math.ceil(slots * lead_s / max(run_s, 0.1)) if lead_s and run_s else 1
    return max(slots + 1, min(slots + in_preparation, MAX_PER_SLOT * slots, MAX_WAITING))


def trial_depth(slots: int, run_s: float | None) -> int:
    """How many tuner trials to keep queued: one per slot, plus one if runs are short.

    A short run ends before the next trial has been made and fetched.
    """
    return slots + (run_s is not None and run_s < SHORT_RUN_S)
