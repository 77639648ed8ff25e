"""Querying nvidia-smi. Any cell may hold something other than a number, which means unknown and never zero."""

import re
import subprocess
from dataclasses import dataclass

from autolab.common.errors import Refused
from autolab.common.text import plain

TIMEOUT_S = 20
_NO_DRIVER = 9
_AS_CSV = "--format=csv,noheader,nounits"
_FIELDS = "index,uuid,memory.total,memory.used,utilization.gpu,name"


class NoDriver(Refused):
    """nvidia-smi or its driver is missing, or lists no devices. That is normal on a machine that never had a GPU."""


@dataclass(frozen=True)
class Card:
    index: str
    uuid: str
    total_mb: float | None
    used_mb: float | None
    utilization: float | None
    model: str


def cards() -> list[Card]:
    rows = _rows(_query(f"--query-gpu={_FIELDS}", _AS_CSV), columns=6)
    return [
        Card(index, uuid, _number(total), _number(used), _number(busy), model)
        for index, uuid, total, used, busy, model in rows
        if index.isdigit()
    ]


def processes() -> dict[str, dict[str, float | None]]:
    """For each card's UUID, the memory of each process on it. In a container these may be missing, or the host's."""
    found: dict[str, dict[str, float | None]] = {}
    for uuid, pid, used in _rows(_query("--query-compute-apps=gpu_uuid,pid,used_gpu_memory", _AS_CSV), columns=3):
        found.setdefault(uuid, {})[pid] = _number(used)
    return found


def slices() -> dict[str, dict[str, str]]:
    """For each card that MIG has divided, the profile of each slice by its UUID."""
    found: dict[str, dict[str, str]] = {}
    try:
        modes = _rows(_query("--query-gpu=uuid,mig.mode.current", _AS_CSV), columns=2)
    except Refused:
        return found  # A driver from before MIG does not know the field.
    found |= {uuid: {} for uuid, mode in modes if mode == "Enabled"}
    card = ""
    for kind, name, uuid in re.findall(r"^\s*(GPU|MIG) (\S+).*\(UUID: (\S+)\)", _query("-L") if found else "", re.M):
        if kind == "GPU":
            card = uuid
        else:
            found.setdefault(card, {})[uuid] = name
    return found


def _rows(output: str, columns: int) -> list[list[str]]:
    rows = ([cell.strip() for cell in line.split(",", columns - 1)] for line in output.splitlines())
    return [row for row in rows if len(row) == columns]


def _number(cell: str) -> float | None:
    return float(cell) if re.fullmatch(r"\d+(\.\d+)?", cell) else None


def _query(*args: str) -> str:
    try:
        process = subprocess.Popen(
            ["nvidia-smi", *args], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
    except OSError as error:
        raise NoDriver("nvidia-smi cannot be run.") from error
    try:
        output = process.communicate(timeout=TIMEOUT_S)[0].decode(errors="replace")
    except subprocess.TimeoutExpired as error:
        process.kill()  # Do not wait for it: with a faulty driver, even SIGKILL may not end it.
        raise Refused("nvidia-smi hangs, so the GPU driver may be faulty.") from error
    if process.returncode == 0 or "GPU-" in output:  # One card that is lost does not hide the others.
        return output
    message = f"nvidia-smi fails: {plain(output).strip().partition(chr(10))[0][:200].rstrip('.')}."
    raise NoDriver(message) if process.returncode == _NO_DRIVER or "No devices" in output else Refused(message)
