"""How long one of the agent's commands would wait on a node, given the runs that are there."""

import math
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Occupant:
    """A run that is on the node now."""

    elapsed_s: float
    usual_s: float | None
    gpus: int
    is_timed: bool

    @property
    def left_s(self) -> float:
        """A run that is late is expected to go on for as long again as it is late."""
        return math.inf if self.usual_s is None else abs(self.usual_s - self.elapsed_s)


def expected_wait_s(runs: Sequence[Occupant], slots: int, node_gpus: int, wanted_gpus: int) -> float:
    """Every command waits for the timed runs to end. One that wants GPUs also waits for them, and for a slot."""
    staying, wait_s = sorted(runs, key=lambda run: -run.left_s), 0.0
    while any(run.is_timed for run in staying) or (
        wanted_gpus and (len(staying) >= slots or node_gpus - sum(run.gpus for run in staying) < wanted_gpus)
    ):
        if not staying:
            return math.inf
        wait_s = staying.pop().left_s
    return wait_s
