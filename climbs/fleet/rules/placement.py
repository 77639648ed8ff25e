"""Whether a run fits a node's free resources, and which hardware class it would run on."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

TO_START_AND_REPORT_S = 20


@dataclass(frozen=True)
class Demand:
    """What a run needs from a node."""

    climb: str
    gpus: int | None
    """None takes one GPU on a node that has any, and the CPU elsewhere."""
    node: str = ""
    hardware_class: str = ""
    is_check: bool = False
    only: frozenset[str] = frozenset()
    """The ids of the nodes that may take the run. Empty means any node."""
    needs_s: float = 0
    needs_sandbox: bool = False


@dataclass(frozen=True)
class Offer:
    """What a node has available."""

    climbs: frozenset[str]
    names: frozenset[str]
    """The node's name and its labels."""
    cpu: str
    has_gpus: bool
    free_gpus: Mapping[str, str]
    """Each free GPU's model, by its name."""
    id: str = ""
    checks_only: frozenset[str] = frozenset()
    """The climbs that have set the node aside, and give it only checks."""
    time_left_s: float = math.inf
    has_sandbox: bool = False


@dataclass(frozen=True)
class Placement:
    hardware_class: str
    gpus: tuple[str, ...] = ()


def place(demand: Demand, offer: Offer) -> Placement | None:
    if demand.climb not in offer.climbs or (demand.node and demand.node not in offer.names):
        return None
    if (demand.only and offer.id not in demand.only) or (demand.climb in offer.checks_only and not demand.is_check):
        return None
    if demand.needs_sandbox and not offer.has_sandbox:
        return None
    options = placements(demand.gpus, offer) if demand.needs_s < offer.time_left_s else []
    return next((option for option in options if demand.hardware_class in ("", option.hardware_class)), None)


def placements(gpus: int | None, offer: Offer) -> list[Placement]:
    """One placement for each GPU model that has enough cards free. A run never mixes models."""
    count = int(offer.has_gpus) if gpus is None else gpus
    if count == 0:
        return [Placement(offer.cpu)]
    cards: dict[str, list[str]] = {}
    for index, model in offer.free_gpus.items():
        if count == 1 or not index.startswith("MIG-"):  # A CUDA process can use only one MIG slice.
            cards.setdefault(model, []).append(index)
    return [Placement(f"{count} x {model}", tuple(free[:count])) for model, free in cards.items() if len(free) >= count]


def without_reserved_gpus(placement: Placement, idle: Offer, offer: Offer) -> Offer:
    """Return `offer` without the GPUs of this placement's model, which stay idle until enough of them are free."""
    model = idle.free_gpus[placement.gpus[0]]
    return replace(offer, free_gpus={gpu: other for gpu, other in offer.free_gpus.items() if other != model})


def time_needed_s(usual_s: float | None, timeout_s: float | None, outlasted_s: float = 0) -> float:
    """How much time an allocation must have left to start a run.

    The usual duration is preferred where it is known, because the default timeout is far longer than a run.
    `outlasted_s` is the longest that this run has gone on before it lost its node.
    """
    expected_s = (timeout_s or 0) if usual_s is None else min(1.25 * usual_s, timeout_s or math.inf)
    return max(expected_s, 1.05 * outlasted_s) + TO_START_AND_REPORT_S
