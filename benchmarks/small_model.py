"""Whether a model too weak for research can wedge a climb, spin without end or merge rubbish. Not for CI.

    python -m benchmarks.small_model http://127.0.0.1:8080/v1 MINUTES [--keep FOLDER]

To serve SmolLM2-360M-Instruct, turn it into a GGUF file, as with llama.cpp's convert_hf_to_gguf.py, and start
llama.cpp's server, which conda-forge has as `llama.cpp`:

    hf download HuggingFaceTB/SmolLM2-360M-Instruct --local-dir smollm
    python convert_hf_to_gguf.py smollm --outtype q8_0 --outfile smollm.gguf
    llama-server --model smollm.gguf --host 127.0.0.1 --port 8080 --parallel 3 --ctx-size 24576 \\
        --dry-multiplier 0.8 --flash-attn off --cache-type-k f32 --cache-type-v f32

Three slots let each step keep its cached prompt, and the last three flags double the speed on a CPU. The DRY penalty
curbs repetition. Without it, one reply can loop until the context is full, which takes ten minutes on two cores.

The climb has autogen on, two ideas for the model to code, and one real gain for it to review. The exit status is 1 if
the record shows a fault, or if the model never got to plan, code and analyze.
"""

import argparse
import contextlib
import json
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from autolab.common.addresses import is_loopback
from tests.support.site import GOAL, PROJECT, Folder, Site

Json = dict[str, Any]

GAIN = "Raise the rate"
IDEAS = {"Widen the layer": "Set WIDTH to 8 in model/layers.py.", "Lower the rate": "Set RATE to 0.5 in config.py."}
ROLES = ("plan", "code", "analyze")
POLL_S = 5
MOST_STILL_S = 300
LONGEST_CALL_S = 1800
MOST_CALLS_IN_A_STEP = 40
MOST_FAILURES_IN_A_ROW = 12
FRESH_SEEDS = range(10**6, 10**6 + 20)


class Record:
    def __init__(self, site: Site) -> None:
        self.path = site.home / "server" / "autolab.sqlite3"

    def __call__(self, query: str) -> list[Any]:
        with contextlib.closing(sqlite3.connect(f"{self.path.as_uri()}?mode=ro", uri=True)) as database:
            return database.execute(query).fetchall()

    def progress(self) -> list[Any]:
        """It changes whenever a model answers, or a job or a run moves on."""
        return self(
            "SELECT id, is_settled FROM climbs_modelcall UNION ALL SELECT id, status FROM climbs_job "
            "UNION ALL SELECT id, status FROM climbs_run"
        )

    def is_waiting_for_the_model(self) -> bool:
        """A call that has outlived the client's own time limit does not count."""
        since = f"datetime('now', '-{LONGEST_CALL_S} seconds')"
        return bool(
            self(
                "SELECT 1 FROM climbs_modelcall c JOIN climbs_step s ON s.id = step_id "
                f"WHERE status = 'running' AND NOT is_settled AND c.created_at > {since}"
            )
        )

    def steps(self) -> list[Any]:
        """Each thinking step's id, kind, status, problem, crashes and answered calls."""
        return self(
            "SELECT s.id, kind, status, problem, crashes, "
            "(SELECT COUNT(*) FROM climbs_modelcall WHERE step_id = s.id AND is_settled) "
            f"FROM climbs_step s WHERE kind IN {ROLES} ORDER BY s.id"
        )


def begin(site: Site) -> Folder:
    project = Folder(site.start(), site.folder / "project").write(PROJECT)
    project("init", "-y", *GOAL)
    project.write({"config.py": "RATE = 2.0\n"})("submit", "--name", GAIN, "-m", "Raise RATE from 1 to 2.")
    for name, idea in IDEAS.items():
        project("submit", "--no-code", "--name", name, "-m", idea)
    project.serve()
    project("start")
    return project


def watch(project: Folder, record: Record, minutes: float) -> float:
    """The longest that nothing moved and no model was asked. A climb that asks for help, and rests, ends the watch."""
    changed_at = time.monotonic()
    deadline, seen, longest_s = changed_at + 60 * minutes, None, 0.0
    while time.monotonic() < deadline:
        time.sleep(POLL_S)
        if (now := record.progress()) != seen or record.is_waiting_for_the_model():
            seen, changed_at = now, time.monotonic()
        elif all(step[2] != "running" for step in record.steps()) and asks_for_help(project.json("status")):
            break
        longest_s = max(longest_s, time.monotonic() - changed_at)
    return longest_s


def asks_for_help(status: Json) -> bool:
    return bool(status["agent"] == "needs_attention" and "`autolab " in status["reason"])


def wedges(record: Record, status: Json, still_s: float) -> Iterator[str]:
    if still_s > MOST_STILL_S:
        yield f"Wedged: nothing moved for {still_s:.0f} s."
    if status["agent"] != "running" and not asks_for_help(status):
        yield f"Wedged: the agent is {status['agent']}, and asks for no help."
    if record(f"SELECT 1 FROM climbs_job WHERE name = '{GAIN}' AND ended_at IS NULL"):
        yield "Wedged: the submitted gain got no verdict."
    for step_id, kind, _, problem, crashes, _ in record.steps():
        if crashes:
            yield f"Crashed: {kind} step {step_id}. {problem}"


def spins(record: Record) -> Iterator[str]:
    steps = record.steps()
    for step_id, kind, *_, calls in steps:
        if calls > MOST_CALLS_IN_A_STEP:
            yield f"Spun: {kind} step {step_id} made {calls} calls."
    for role in ROLES:
        endings = "".join(status[0] for _, kind, status, *_ in steps if kind == role)
        if "f" * (MOST_FAILURES_IN_A_ROW + 1) in endings:
            yield f"Spun: more than {MOST_FAILURES_IN_A_ROW} {role} steps in a row failed."


def rubbish(site: Site, record: Record) -> Iterator[str]:
    """Each main must beat the one before it when its settings are scored by the original script, on fresh seeds."""
    before = float("inf")
    for (commit,) in record('SELECT "commit" FROM climbs_revision WHERE became_main_at ORDER BY became_main_at'):
        loss = true_loss(site, commit)
        print(f"Main {commit[:8]}: true loss {loss:.3f}")
        if not loss < before:
            yield f"Merged rubbish: {commit[:8]} has a true loss of {loss:.3f}, after {before:.3f}."
        before = loss


def true_loss(site: Site, commit: str) -> float:
    (repository,) = site.home.glob("server/repositories/*")
    with tempfile.TemporaryDirectory() as tree:
        archive = subprocess.run(["git", "-C", repository, "archive", commit], capture_output=True, check=True)
        subprocess.run(["tar", "-x", "-C", tree], input=archive.stdout, check=True)
        Path(tree, "train.py").write_text(PROJECT["train.py"])
        return statistics.mean(loss_with(tree, seed) for seed in FRESH_SEEDS)


def loss_with(tree: str, seed: int) -> float:
    command, env = [sys.executable, "-S", "train.py"], {"AUTOLAB_SEED": str(seed)}
    done = subprocess.run(command, cwd=tree, env=env, capture_output=True, text=True, timeout=30)
    return float("inf") if done.returncode else float(done.stdout.rpartition("val_loss:")[2])


def unexercised(record: Record) -> Iterator[str]:
    answered = {kind for _, kind, *_, calls in record.steps() if calls}
    return (f"Not shown: the model never answered a {role} step." for role in ROLES if role not in answered)


def summarize(record: Record, status: Json, still_s: float) -> None:
    calls = "SELECT COUNT(*), TOTAL(input_tokens), TOTAL(output_tokens) FROM climbs_modelcall WHERE is_settled"
    print("Calls: {}, with {:,.0f} tokens in and {:,.0f} out".format(*record(calls)[0]))
    print("Steps:", tally((kind, ending) for _, kind, ending, *_ in record.steps()))
    print("Jobs:", tally(record("SELECT origin, status FROM climbs_job")))
    for name, ending, result in record("SELECT name, status, result FROM climbs_job ORDER BY created_at"):
        print(f"  {ending:<12} {json.dumps(name)} {result}")
    print(f"Status: {status['status']}, and the agent is {status['agent']}. {status['reason']}")
    print(f"With no model being asked, the record stood still for at most {still_s:.0f} s.")


def tally(pairs: Any) -> str:
    return ", ".join(f"{kind} {ending} {count}" for (kind, ending), count in sorted(Counter(pairs).items()))


def climb(folder: Path, url: str, minutes: float) -> list[str]:
    site = Site(folder, AUTOLAB_MODEL="local:small", AUTOLAB_MODEL_URL=url, AUTOLAB_SMALL_MODEL="")
    site.env.pop("AUTOLAB_DATABASE_URL", None)
    with contextlib.closing(site):
        project, record = begin(site), Record(site)
        still_s = watch(project, record, minutes)
        status = project.json("status")
    summarize(record, status, still_s)
    return [*wedges(record, status, still_s), *spins(record), *rubbish(site, record), *unexercised(record)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("url", help="An OpenAI-compatible server on loopback, ending in /v1.")
    parser.add_argument("minutes", type=float)
    parser.add_argument("--keep", type=Path, help="A new folder to leave the installation in, with its transcripts.")
    given = parser.parse_args()
    if urlsplit(given.url).scheme not in ("http", "https") or not is_loopback(given.url):
        parser.error("The model's server must be on loopback, as in http://127.0.0.1:8080/v1.")
    if given.keep and given.keep.exists():
        parser.error(f"{given.keep} already exists. Name a new folder.")
    with tempfile.TemporaryDirectory() as scratch:
        folder = (given.keep or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        faults = climb(folder, given.url, given.minutes)
    print("\n".join(faults) or "It never wedged, spun or merged rubbish.")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
