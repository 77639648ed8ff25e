"""Detecting this machine's CPU and GPUs."""

import os
import platform
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from autolab.common.errors import Refused
from autolab.node_agent import amd_gpus, nvidia_smi

_VISIBLE = "CUDA_VISIBLE_DEVICES"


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
    inherited = (os.environ.get("HIP_VISIBLE_DEVICES") if amd_gpus.cards() else None) or os.environ.get(_VISIBLE)
    names = chosen if chosen is not None or inherited is None else inherited.split(",")
    if names is None:
        return _installed()
    installed, usable = _installed() if any(names) else [], list[Gpu]()
    for name in map(str.strip, names):
        if named := [gpu for gpu in installed if gpu.answers_to(name)]:
            usable += [gpu for gpu in named if gpu not in usable]
        elif chosen is not None:
            found = ", ".join(gpu.name for gpu in installed) or "none"
            raise Refused(f"This machine has no GPU {name}. It has: {found}.")
        else:
            break  # As in CUDA, an entry that is not valid hides all that follow it.
    return usable


def variables_for(gpus: Sequence[str]) -> dict[str, str]:
    """The variables that give a run these GPUs. Where no GPU was found, any of another kind stay visible."""
    names = ",".join(gpus)
    if gpus or _has_nvidia_smi():
        both = {_VISIBLE: names, "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}  # The order in which nvidia-smi counts.
        return both | ({"HIP_VISIBLE_DEVICES": names} if amd_gpus.cards() else {})
    return {_VISIBLE: "", "HIP_VISIBLE_DEVICES": "-1"} if amd_gpus.cards() else {}


def _has_nvidia_smi() -> bool:
    return shutil.which("nvidia-smi") is not None


def _installed() -> list[Gpu]:
    try:
        cards, slices = nvidia_smi.cards(), nvidia_smi.slices()
    except nvidia_smi.NoDriver:
        return [Gpu(card.index, card.model, card) for card in amd_gpus.cards() if not amd_gpus.is_built_in(card)]
    except Refused as error:
        raise Refused(f"{error} Fix it, or serve on the CPU with --gpus none.") from error
    gpus = []
    for card in cards:
        if card.uuid in slices:
            gpus += [Gpu(uuid, f"{card.model} MIG {profile}", card) for uuid, profile in slices[card.uuid].items()]
        else:
            gpus.append(Gpu(card.index, card.model, card))
    return gpus
