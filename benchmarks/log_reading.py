"""How fast logs are read, and in how much memory.

    python -m benchmarks.log_reading [--megabytes 32] [KIND ...]

Each kind of log is fed to the reader in a process of its own. Only the processor time inside the reader counts.
"""

import argparse
import multiprocessing
import random
import resource
import string
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

from autolab.common.direction import Direction
from autolab.scores.conditions import Condition
from autolab.scores.measurement import Scoring
from autolab.scores.reader import LogReader

CHUNK_BYTES = 50_000
DISTINCT_CHUNKS = 80  # Far more than the reader remembers, so going round again gives it no help.
LAST_LINE = b"\nval_loss: 0.123456 verify=ok\n"
draw = random.Random(0)


class Kind(NamedTuple):
    piece: Callable[[int], str]
    regex: str = ""


def training_line(step: int) -> str:
    losses = f"train_loss={draw.random():.4f} val_loss={draw.random():.4f}"
    return (
        f"2031-01-02 09:33:52,643 INFO step {step} {losses} lr={draw.random() / 1e3:.2e} dt={draw.randrange(2000)}ms\n"
    )


def json_line(step: int) -> str:
    return f'{{"step": {step}, "loss": {draw.random()}, "val_loss": {draw.random()}, "acc": {draw.random()}}}\n'


def progress_bar(step: int) -> str:
    bar = f"{step % 100:3}%|\x1b[32m{'█' * (step % 100 // 5):20}\x1b[0m|"
    return f"\r{bar} {step}/99999 [00:12<00:31, {draw.random() * 99:.2f}it/s, val_loss={draw.random():.3g}]"


def table_row(step: int) -> str:
    row = f"{step:<8}{draw.random():<12.6f}{draw.random():<12.6f}{draw.random():.6f}\n"
    return row if step % 50 else f"epoch   train_loss  val_loss    accuracy\n{row}"


def prose_line(step: int) -> str:
    words = ["".join(draw.choices(string.ascii_lowercase, k=draw.randint(2, 9))) for _ in range(12)]
    return f"{' '.join(words)} {step}\n"


def endless_pairs(step: int) -> str:
    return f"step {step} loss {draw.random():.4g} val_loss {draw.random():.4g}, "


KINDS = {
    "training-lines": Kind(training_line),
    "json-lines": Kind(json_line),
    "progress-bars": Kind(progress_bar),
    "table": Kind(table_row),
    "short-lines": Kind(lambda _: f"val_loss {draw.random():.2f}\n"),
    "text-never-alike": Kind(prose_line),
    "scores-never-alike": Kind(lambda step: f"{prose_line(step)[-30:-1]} val_loss={draw.random():.4f}\n"),
    "names-never-alike": Kind(lambda _: f"{prose_line(0)[-40:-3]} val_loss={draw.random():.4f}\n"),
    "endless-line": Kind(endless_pairs),
    "endless-digits": Kind(lambda _: "1234567890" * 100),
    "endless-spaces": Kind(lambda _: "val_loss" + " " * draw.randrange(9000)),
    "digits-and-spaces": Kind(lambda _: "".join(draw.choices("0123456789    .,\n", [9] * 16 + [1], k=1000))),
    "endless-backspaces": Kind(lambda _: "\b" * 6 + f"{draw.random():.4f}"),
    "random-bytes": Kind(lambda _: draw.randbytes(1000).decode(errors="surrogateescape")),
    "endless-line-regex": Kind(lambda _: "val_loss " * draw.randrange(99), regex=r"val_loss.*: (\S+)"),
}


def make_chunks(kind: Kind) -> list[bytes]:
    chunks, step = [], 0
    for _ in range(DISTINCT_CHUNKS):
        chunk = bytearray()
        while len(chunk) < CHUNK_BYTES:
            chunk += kind.piece(step).encode(errors="surrogateescape")
            step += 1
        chunks.append(bytes(chunk))
    return chunks


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def measure(name: str, megabytes: int) -> str:
    chunks, conditions = make_chunks(KINDS[name]), (Condition.parse("verify==ok"),)
    reader = LogReader(Scoring("val_loss", Direction.MINIMIZE, regex=KINDS[name].regex, conditions=conditions))
    fed_bytes, turn, before_mb, started_s = 0, 0, peak_megabytes(), time.process_time()
    while fed_bytes < megabytes * 1e6:
        reader.feed(chunks[turn % DISTINCT_CHUNKS])
        fed_bytes, turn = fed_bytes + len(chunks[turn % DISTINCT_CHUNKS]), turn + 1
    reader.feed(LAST_LINE)
    if (score := reader.finish().score) != 0.123456:
        raise SystemError(f"{name}: the score was read as {score}")
    speed = fed_bytes / 1e6 / (time.process_time() - started_s)
    return f"| {name} | {speed:.1f} | {1000 / speed / 60:.1f} | {peak_megabytes() - before_mb:.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--megabytes", type=int, default=32)
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=", ".join(KINDS))
    arguments = parser.parse_args()
    if unknown := set(arguments.kinds) - set(KINDS):
        parser.error(f"no such kind: {', '.join(sorted(unknown))}")
    print("| Log | MB/s | Minutes per GB | Peak memory added, MB |\n|---|---:|---:|---:|")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for name in arguments.kinds or KINDS:
            print(pool.apply(measure, (name, arguments.megabytes)), flush=True)


if __name__ == "__main__":
    main()
