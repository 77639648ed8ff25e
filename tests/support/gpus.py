"""A stand-in for nvidia-smi, which answers from files that a test writes or copies from real captures."""

import csv
import sys
from pathlib import Path

FIELDS = ["index", "uuid", "name", "memory.total", "memory.used", "utilization.gpu", "mig.mode.current"]


class NvidiaSmi:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        self.behave(f'exec "{sys.executable}" -I -S "{__file__}" "{folder}" "$@"')
        self.show([])

    def behave(self, script):
        (self.folder / "nvidia-smi").write_text(f"#!/bin/sh\n{script}\n")
        (self.folder / "nvidia-smi").chmod(0o755)

    def show(self, cards, processes=()):
        """A card is its cells after the index and the UUID. A process is its card's index, its pid and its memory."""
        rows = [[index, f"GPU-{index}{index}{index}", *card] for index, card in enumerate(cards)]
        self._write("query-gpu.csv", [FIELDS[: len(rows[0])] if rows else FIELDS, *rows])
        apps = [[f"GPU-{index}{index}{index}", *rest] for index, *rest in processes]
        self._write("compute-apps.csv", [["gpu_uuid", "pid", "used_gpu_memory"], *apps])

    def _write(self, name, rows):
        (self.folder / "draft").write_text("".join(", ".join(map(str, row)) + "\n" for row in rows))
        (self.folder / "draft").replace(self.folder / name)

    def replay(self, captures, machine):
        for name in ("query-gpu.csv", "compute-apps.csv", "list.txt"):
            (self.folder / name).write_bytes((captures / f"{machine}-{name}").read_bytes())


def answer(folder, query, *_):
    if query == "-L":
        print(Path(folder, "list.txt").read_text())
        return
    kind, _, fields = query.partition("=")
    lines = Path(folder, "query-gpu.csv" if kind == "--query-gpu" else "compute-apps.csv").read_text().splitlines()
    header, *rows = csv.reader(lines, skipinitialspace=True)
    columns = [name.partition(" [")[0] for name in header]
    if unknown := [field for field in fields.split(",") if field not in columns]:
        print(f'Field "{unknown[0]}" is not a valid field to query.')
        sys.exit(2)
    for row in rows:
        cells = (row[columns.index(field)] for field in fields.split(","))
        print(", ".join(cell.removesuffix(" MiB").removesuffix(" %") for cell in cells))


if __name__ == "__main__":
    answer(*sys.argv[1:])
