"""OpenEvolve's turn, from another environment.

Each of its workers calls the model and then evaluates. So it gets more workers than slots, and its evaluator takes a
lock for a slot, which keeps the slots busy while other workers wait for the model. Its other settings are the defaults.
"""

import contextlib
import itertools
import json
import os
import subprocess
import time
from pathlib import Path
from typing import Any

from autolab.common import children
from benchmarks.busy_slots.timeline import CALL_S, OVERTIME_S, RUN_S, SCREENS, SLOTS, Run
from tests.support.model import Request, Say, ScriptedModel
from tests.support.site import write_files
from tests.support.waiting import eventually

WORKERS = 5
EVALUATOR = f"""import fcntl, itertools, pathlib, random, time

def free_slot():
    for number in itertools.cycle(range({SLOTS})):
        slot = pathlib.Path(__file__).with_name(f"slot-{{number}}").open("w")
        try:
            fcntl.flock(slot, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return slot
        except BlockingIOError:
            slot.close()
            time.sleep(0.002)

def evaluate(path):
    with free_slot(), pathlib.Path(__file__).with_name("times").open("a") as times:
        started = time.time()
        time.sleep({RUN_S})
        print(started, time.time(), file=times)
    return {{"combined_score": random.Random(started).gauss(0.5, 0.01)}}
"""
PROGRAM = "# EVOLVE-BLOCK-START\nPARTS = []\n# EVOLVE-BLOCK-END\n"


class Mutator(ScriptedModel):
    """Each reply is a valid edit that makes a new program."""

    def __init__(self) -> None:
        super().__init__()
        numbers = itertools.count(1)
        edit = "<<<<<<< SEARCH\nPARTS = []\n=======\nPARTS = []\nPARTS.append({})\n>>>>>>> REPLACE"
        self.functions["chat"] = lambda _: Say(text=edit.format(next(numbers)))

    def answer(self, request: Request) -> Any:
        time.sleep(CALL_S)
        return super().answer(request)


def version_in(python: Path) -> str | None:
    with contextlib.suppress(OSError, subprocess.CalledProcessError):
        ask = "import importlib.metadata as m; print(m.version('openevolve'))"
        return subprocess.run([python, "-I", "-c", ask], capture_output=True, text=True, check=True).stdout.strip()
    return None


def measure(folder: Path, window_s: float, python: Path) -> tuple[list[Run], str]:
    with contextlib.closing(Mutator()) as model:
        url = f"{model.url}/v1"
        llm = {"api_base": url, "api_key": "none", "models": [{"name": "scripted"}]}
        config = {"llm": llm, "evaluator": {"parallel_evaluations": WORKERS}}
        write_files(folder, {"program.py": PROGRAM, "evaluator.py": EVALUATOR, "config.yaml": json.dumps(config)})
        _evolve(folder, window_s, python, url)
    runs = _runs(folder)
    return runs, f"Evaluations: {len(runs)}. Model calls: {len(model.requests)}."


def _evolve(folder: Path, window_s: float, python: Path, url: str) -> None:
    command = [str(python), "-I", "-m", "openevolve.cli", "program.py", "evaluator.py", "--config", "config.yaml"]
    # It gets none of our environment, and so no real key and no other address.
    env = {"PATH": os.defpath, "HOME": str(folder), "OPENAI_API_BASE": url, "OPENAI_API_KEY": "none"}
    with (folder / "log").open("wb") as log:
        process = children.spawn(command, cwd=folder, env=env, stdout=log, stderr=log)
    try:
        eventually(lambda: _runs(folder) or process.poll() is not None, "a first evaluation")
        if process.poll() is None:
            time.sleep(max(0, _runs(folder)[0].started_s + window_s + OVERTIME_S - time.time()))
        if process.poll() is not None:
            raise SystemExit(f"OpenEvolve ended early:\n{(folder / 'log').read_text()[-2000:]}")
    finally:
        children.stop([process], grace_s=1)


def _runs(folder: Path) -> list[Run]:
    lines = (folder / "times").read_text().splitlines() if (folder / "times").exists() else []
    spans = sorted(tuple(map(float, line.split())) for line in lines)
    return [Run(SCREENS, started, started, started, finished) for started, finished in spans]
