"""Watching the GPUs: skipping those that other people's processes use, and recording our own runs' usage."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from autolab.node_agent import amd_gpus, nvidia_smi
from autolab.node_agent.hardware import Gpu
from autolab.node_agent.nvidia_smi import Card

DESKTOP_MB, DESKTOP_SHARE = 1024, 0.1
"""A desktop uses some GPU memory too. So a card with no listed process counts as busy only above both limits."""


@dataclass
class GpuUse:
    gpus: Sequence[str]
    peak_mb: float | None = None
    _utilization_sum: float = 0
    _samples: int = 0

    def add(self, used_mb: Sequence[float | None], utilization: Sequence[float | None]) -> None:
        if used_mb and None not in used_mb:
            self.peak_mb = max(self.peak_mb or 0, sum(filter(None, used_mb)))
        if utilization and None not in utilization:
            self._utilization_sum += sum(filter(None, utilization)) / len(utilization)
            self._samples += 1

    def as_report(self) -> dict[str, float | None]:
        mean = round(self._utilization_sum / self._samples, 1) if self._samples else None
        return {"peak_gpu_memory_mb": self.peak_mb, "gpu_utilization": mean}


class GpuWatch:
    def __init__(self, gpus: Sequence[Gpu]) -> None:
        self.gpus = gpus
        self._driver = amd_gpus if any(gpu.uuid.startswith(amd_gpus.PREFIX) for gpu in gpus) else nvidia_smi
        self._foreign_pids: dict[str, set[str]] = {}

    def taken(self, ours: Collection[str]) -> list[str]:
        """The GPUs that someone else is using, or that have gone missing. Raises Refused if nvidia-smi fails."""
        free = [gpu for gpu in self.gpus if gpu.name not in ours]
        if not free:
            return []
        cards, processes = {card.uuid: card for card in self._driver.cards()}, self._driver.processes()
        shared = {gpu.card.uuid for gpu in self.gpus if gpu.name in ours}
        for uuid in cards:
            # MIG lists every slice's processes under the card. So on a card that we use, only the processes that were
            # there before our run count as someone else's.
            present = set(processes.get(uuid, ()))
            self._foreign_pids[uuid] = self._foreign_pids.get(uuid, set()) & present if uuid in shared else present
        return [gpu.name for gpu in free if self._is_taken(gpu, cards.get(gpu.card.uuid))]

    def _is_taken(self, gpu: Gpu, card: Card | None) -> bool:
        if card is None or self._foreign_pids[card.uuid]:
            return True
        return not gpu.is_slice and (card.used_mb or 0) > max(DESKTOP_MB, DESKTOP_SHARE * (card.total_mb or 0))

    def sample(self, uses: Iterable[GpuUse]) -> None:
        """Add one measurement to each run's usage. nvidia-smi reports none for a single MIG slice."""
        cards = {card.index: card for card in self._driver.cards()}
        # With unified memory, nvidia-smi gives usage only for each process, and not for the card.
        processes = self._driver.processes() if any(card.used_mb is None for card in cards.values()) else {}
        for use in uses:
            own = [cards[gpu] for gpu in use.gpus if gpu in cards]
            used_mb = [card.used_mb or sum(filter(None, processes.get(card.uuid, {}).values())) or None for card in own]
            use.add(used_mb, [card.utilization for card in own])
