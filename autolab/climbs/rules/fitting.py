"""Whether a run fits what a node has free, and which hardware class that makes."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Demand:
    climb: str
    gpus: int | None
    """None takes one GPU on a node that has any, and the CPU elsewhere."""
    node: str = ""
    hardware_class: str = ""


@dataclass(frozen=True)
class Offer:
    climbs: frozenset[str]
    names: frozenset[str]
    """The node's name and its labels."""
    cpu: str
    has_gpus: bool
    free_gpus: Mapping[str, str]
    """Each free GPU's model, by its index."""


@dataclass(frozen=True)
class Placement:
    hardware_class: str
    gpus: tuple[str, ...] = ()


def place(demand: Demand, offer: Offer) -> Placement | None:
    if demand.climb not in offer.climbs or (demand.node and demand.node not in offer.names):
        return None
    options = placements(demand.gpus, offer)
    return next((option for option in options if demand.hardware_class in ("", option.hardware_class)), None)


def placements(gpus: int | None, offer: Offer) -> list[Placement]:
    """One way to run for each model of GPU that has enough cards free. A run never mixes models."""
    count = int(offer.has_gpus) if gpus is None else gpus
    if count == 0:
        return [Placement(offer.cpu)]
    cards: dict[str, list[str]] = {}
    for index, model in offer.free_gpus.items():
        cards.setdefault(model, []).append(index)
    return [Placement(f"{count} x {model}", tuple(free[:count])) for model, free in cards.items() if len(free) >= count]
