"""Records the curves in `curves.json`. It needs PyTorch and NumPy, and takes about an hour on one core.

    python -m benchmarks.language_model.record

Runs that the file already has are kept, so delete it to start afresh.
"""

import io
import json
import math
import subprocess
import tarfile
import tempfile
from pathlib import Path
from types import SimpleNamespace

from benchmarks.language_model.edits import EDITS, FOR_CHOOSING, FOR_REPORTING, START

FILE = Path(__file__).with_name("curves.json")
CORPUS_COMMIT = "bf752a4"
SHORT_FRACTION = 0.2
SEEDS = {"": 6} | dict.fromkeys(FOR_CHOOSING, 2) | dict.fromkeys(FOR_REPORTING, 3)
"""How many runs each edit gets. The starting code has no name."""


def corpus() -> bytes:
    """The text is the source and the docs of AutoLab 0.1.0, so that a clone needs no download."""
    archive = subprocess.run(["git", "archive", CORPUS_COMMIT], cwd=FILE.parents[2], capture_output=True, check=True)
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        texts = (files.extractfile(each) for each in files if each.isfile() and each.name.endswith((".py", ".md")))
        return b"".join(text.read() for text in texts if text)


def curve(change: dict[str, object], text: Path, seed: int, fraction: float) -> list[tuple[int, float | None]]:
    from benchmarks.language_model.project.train import train

    points = train(SimpleNamespace(**START | change), text, seed, fraction)
    return [(step, round(loss, 5) if math.isfinite(loss) else None) for step, _, loss in points]


def main() -> None:
    recorded = json.loads(FILE.read_text()) if FILE.exists() else {}
    with tempfile.TemporaryDirectory() as folder:
        (text := Path(folder, "corpus.txt")).write_bytes(corpus())
        for seed in range(1, max(SEEDS.values()) + 1):
            for name, change in ({"": {}} | EDITS).items():
                if len(runs := recorded.setdefault(name, [])) < seed <= SEEDS[name]:
                    short = curve(change, text, seed, SHORT_FRACTION)[-1][1]
                    runs.append({"short": short, "full": curve(change, text, seed, 1)})
                    rows = (f"{json.dumps(key)}:{json.dumps(each, separators=',:')}" for key, each in recorded.items())
                    FILE.write_text("{\n" + ",\n".join(rows) + "\n}\n")


if __name__ == "__main__":
    main()
