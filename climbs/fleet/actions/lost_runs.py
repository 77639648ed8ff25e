"""Counting the attempts at a run that were lost with their node. Call these under the climb's lock.

The cause could be either the run or the machine, so a run that is lost too often gets no verdict. It is held back, and
`queries.obstacles.why_held_back` asks a person to investigate.
"""

from django.conf import settings
from django.db.models import F

from autolab.climbs.core.locks import update
from autolab.climbs.models import Climb, Node, Run

_LOSSES_BEFORE_TRYING_ELSEWHERE = 2


def count(run: Run, how: str) -> None:
    """Count the current attempt as lost, unless the node shut down cleanly or its allocation ended.

    `how` completes the sentence "Node NAME ...", as in "went silent while running it".
    """
    node = run.node
    if node is None or node.seen_at is None or node.time_left_s < settings.RUN_LEASE_S:
        return
    update(run, faults=run.faults + 1, losses=run.losses + 1, lost_attempt=run.attempt, detail=f"Node {node} {how}.")
    if run.losses >= _LOSSES_BEFORE_TRYING_ELSEWHERE and node.id not in run.failed_on:
        update(run, failed_on=[*run.failed_on, node.id])


def uncount(run: Run) -> None:
    """Undo `count` for the run's latest attempt, which turned out not to be a fault."""
    if run.losses and run.lost_attempt == run.attempt:
        update(run, faults=run.faults - 1, losses=run.losses - 1, lost_attempt=0, detail="")


def uncount_on(climb: Climb, node: Node) -> None:
    """Undo `count` for a node's runs, because it went silent only when the provider reclaimed its machine."""
    for run in climb.runs.filter(node=node, status=Run.Status.READY):
        uncount(run)


def try_again(climb: Climb) -> None:
    """Reset the loss counts of the climb's open runs, so that held-back runs are dispatched again."""
    climb.runs.filter(status__in=Run.OPEN, losses__gt=0).update(faults=F("faults") - F("losses"), losses=0)
