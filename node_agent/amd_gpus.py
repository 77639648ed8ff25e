"""AMD's GPUs, read from the files of the amdgpu driver. ROCm's own programs are often not installed."""

import contextlib
import os
from pathlib import Path

from autolab.node_agent.nvidia_smi import Card

PREFIX = "AMD-"
ROOT = Path("/")


def cards() -> list[Card]:
    """The cards that this process may use, numbered as HIP numbers them.

    ROCm skips a card whose device it cannot open, as in a container, and then those not in ROCR_VISIBLE_DEVICES.
    """
    nodes = sorted(ROOT.glob("sys/class/kfd/kfd/topology/nodes/*"), key=lambda node: int(node.name))
    facts = [dict(line.split() for line in _read(node / "properties").splitlines()) for node in nodes]
    gpus = [each for each in facts if each.get("simd_count", "0") != "0"]
    gpus = [each for each in gpus if os.access(ROOT / f"dev/dri/renderD{each['drm_render_minor']}", os.R_OK | os.W_OK)]
    if (visible := os.environ.get("ROCR_VISIBLE_DEVICES")) is not None:
        by_name = {name: gpu for index, gpu in enumerate(gpus) for name in (str(index), _uuid(gpu))}
        gpus = [by_name[name] for name in visible.split(",") if name in by_name]
    return [_card(index, gpu) for index, gpu in enumerate(gpus)]


def is_built_in(card: Card) -> bool:
    """A processor's own graphics has a small share of the main memory, and is no place to train."""
    return card.total_mb is not None and card.total_mb <= 2048


def processes() -> dict[str, dict[str, float | None]]:
    """None are listed, so a card counts as someone else's by the memory in use on it."""
    return {}


def _uuid(gpu: dict[str, str]) -> str:
    return f"GPU-{int(gpu.get('unique_id', 0)):016x}"


def _card(index: int, gpu: dict[str, str]) -> Card:
    device = ROOT / f"sys/class/drm/renderD{gpu['drm_render_minor']}/device"
    total_mb, used_mb = (_number(device / f"mem_info_vram_{name}", 1024**2) for name in ("total", "used"))
    model = _read(device / "product_name").strip() or f"AMD GPU {int(gpu['device_id']):04x}"
    busy = _number(device / "gpu_busy_percent", 1)
    return Card(str(index), f"{PREFIX}{gpu['drm_render_minor']}", total_mb, used_mb, busy, model)


def _number(path: Path, unit: int) -> float | None:
    return int(text) / unit if (text := _read(path).strip()).isdigit() else None


def _read(path: Path) -> str:
    with contextlib.suppress(OSError):
        return path.read_text()
    return ""
