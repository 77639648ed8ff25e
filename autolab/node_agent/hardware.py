"""What this machine has."""

import os
import platform
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from autolab.common.errors import Refused

NVIDIA_SMI_TIMEOUT_S = 20


@dataclass(frozen=True)
class Gpu:
    index: str
    uuid: str
    model: str

    def answers_to(self, name: str) -> bool:
        return name == self.index or (name.startswith("GPU-") and self.uuid.startswith(name))


def cpu_model() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    named = re.search(r"^model name\s*:\s*(.+)$", cpuinfo.read_text(), re.MULTILINE) if cpuinfo.exists() else None
    return " ".join((named[1] if named else f"{platform.processor() or platform.machine()} CPU").split())[:150]


def usable_gpus(chosen: Sequence[str] | None) -> dict[str, str]:
    """Each GPU's model by its index: those that were chosen, or else all that CUDA_VISIBLE_DEVICES leaves."""
    inherited = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = chosen if chosen is not None or inherited is None else inherited.split(",")
    if names is None:
        return {gpu.index: gpu.model for gpu in _installed_gpus()}
    installed, usable = _installed_gpus() if any(names) else [], {}
    for name in map(str.strip, names):
        if gpu := next((gpu for gpu in installed if gpu.answers_to(name)), None):
            usable[gpu.index] = gpu.model
        elif chosen is not None:
            found = ", ".join(gpu.index for gpu in installed) or "none"
            raise Refused(f"This machine has no GPU {name}. nvidia-smi lists: {found}.")
        else:
            break  # As in CUDA, an entry that is not valid hides all that follow it.
    return usable


def _installed_gpus() -> list[Gpu]:
    query = ["nvidia-smi", "--query-gpu=index,uuid,name", "--format=csv,noheader,nounits"]
    try:
        done = subprocess.run(query, capture_output=True, text=True, timeout=NVIDIA_SMI_TIMEOUT_S)
    except FileNotFoundError:
        return []
    except subprocess.TimeoutExpired as error:
        raise Refused(
            "nvidia-smi hangs, so the GPU driver may be sick. Use --gpus none to serve on the CPU."
        ) from error
    rows = [[cell.strip() for cell in line.split(",", 2)] for line in done.stdout.splitlines()]
    return [Gpu(*row) for row in rows if len(row) == 3 and row[0].isdigit()]
