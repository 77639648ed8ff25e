"""Detecting this machine's CPU and GPUs."""

import os
import platform
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from autolab.common.errors import Refused
from autolab.node_agent import nvidia_smi


@dataclass(frozen=True)
class Gpu:
    """A whole card, or one MIG slice of a card."""

    name: str
    """The value for CUDA_VISIBLE_DEVICES: a slice's UUID, or a card's index, since some programs mishandle UUIDs."""
    model: str
    card: nvidia_smi.Card

    @property
    def is_slice(self) -> bool:
        return self.name != self.card.index

    @property
    def uuid(self) -> str:
        return self.name if self.is_slice else self.card.uuid

    def answers_to(self, name: str) -> bool:
        by_uuid = name.startswith(("GPU-", "MIG-")) and (self.card.uuid.startswith(name) or self.name.startswith(name))
        return by_uuid or name == self.card.index


def cpu_model() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    named = re.search(r"^model name\s*:\s*(.+)$", cpuinfo.read_text(), re.MULTILINE) if cpuinfo.exists() else None
    return " ".join((named[1] if named else f"{platform.processor() or platform.machine()} CPU").split())[:150]


def usable_gpus(chosen: Sequence[str] | None) -> list[Gpu]:
    """The GPUs named with `--gpus`, or else all that CUDA_VISIBLE_DEVICES allows."""
    inherited = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = chosen if chosen is not None or inherited is None else inherited.split(",")
    if names is None:
        return _installed()
    installed, usable = _installed() if any(names) else [], list[Gpu]()
    for name in map(str.strip, names):
        if named := [gpu for gpu in installed if gpu.answers_to(name)]:
            usable += [gpu for gpu in named if gpu not in usable]
        elif chosen is not None:
            found = ", ".join(gpu.name for gpu in installed) or "none"
            raise Refused(f"This machine has no GPU {name}. nvidia-smi lists: {found}.")
        else:
            break  # As in CUDA, an entry that is not valid hides all that follow it.
    return usable


def _installed() -> list[Gpu]:
    try:
        cards, slices = nvidia_smi.cards(), nvidia_smi.slices()
    except nvidia_smi.NoDriver:
        return []
    except Refused as error:
        raise Refused(f"{error} Fix it, or serve on the CPU with --gpus none.") from error
    gpus = []
    for card in cards:
        if card.uuid in slices:
            gpus += [Gpu(uuid, f"{card.model} MIG {profile}", card) for uuid, profile in slices[card.uuid].items()]
        else:
            gpus.append(Gpu(card.index, card.model, card))
    return gpus
