"""How far ahead the planner and the tuner should work."""

import math

MAX_PER_SLOT = 6
MAX_WAITING = 48
SHORT_RUN_S = 3


def depth(slots: int, lead_s: float | None, run_s: float | None) -> int:
    """One ready for each slot, and as many again as the slots get through while an idea is planned and coded.

    Any further ahead, and ideas would be chosen without results that could have been waited for.
    """
    on_their_way = math.ceil(slots * lead_s / max(run_s, 0.1)) if lead_s and run_s else 1
    return max(slots + 1, min(slots + on_their_way, MAX_PER_SLOT * slots, MAX_WAITING))


def trial_depth(slots: int, run_s: float | None) -> int:
    """One ready for each slot. A short run is over before its successor is made and fetched, and so needs another."""
    return slots + (run_s is not None and run_s < SHORT_RUN_S)
