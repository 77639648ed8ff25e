"""The same gap in ShinkaEvolve, from another environment: one file, no server, and a model that answers at once."""

import contextlib
import itertools
import os
import subprocess
from pathlib import Path

from tests.support.model import Say, ScriptedModel
from tests.support.site import write_files

EVALUATOR = """import json, os, pathlib, random, sys, time
started = int(open("/proc/self/stat").read().rpartition(")")[2].split()[19]) / os.sysconf("SC_CLK_TCK")
time.sleep(1)
results = pathlib.Path(sys.argv[sys.argv.index("--results_dir") + 1])
results.mkdir(parents=True, exist_ok=True)
(results / "metrics.json").write_text(json.dumps({"combined_score": random.random(), "public": {}, "private": {}}))
(results / "correct.json").write_text(json.dumps({"correct": True, "error": None}))
with open(os.environ["TIMES"], "a") as times:
    print(started, time.clock_gettime(time.CLOCK_BOOTTIME), file=times)
"""
DRIVER = """import sys
from shinka.core import EvolutionConfig, ShinkaEvolveRunner
from shinka.database import DatabaseConfig
from shinka.launch import LocalJobConfig

only_our_model = {"llm_models": [f"local/scripted@{sys.argv[1]}"], "embedding_model": None, "meta_rec_interval": None}
edits = {"patch_types": ["diff"], "patch_type_probs": [1.0]}
config = EvolutionConfig(num_generations=int(sys.argv[2]), **only_our_model, **edits)
ShinkaEvolveRunner(config, LocalJobConfig("evaluate.py"), DatabaseConfig(), max_evaluation_jobs=1).run()
"""
PROGRAM = "# EVOLVE-BLOCK-START\nPARTS = []\n# EVOLVE-BLOCK-END\n"
EDIT = """<NAME>part</NAME><DESCRIPTION>One more.</DESCRIPTION><DIFF>
<<<<<<< SEARCH
PARTS = []
=======
{}>>>>>>> REPLACE
</DIFF>"""


def spans_s(folder: Path, python: Path, experiments: int) -> list[tuple[float, ...]]:
    """From each evaluator process's start to its end."""
    write_files(folder, {"initial.py": PROGRAM, "evaluate.py": EVALUATOR, "driver.py": DRIVER})
    numbers = itertools.count()
    # It gets none of our environment, and so no real key and no other address.
    env = {"PATH": f"{python.parent}:{os.defpath}", "HOME": str(folder), "TIMES": str(folder / "times")}
    with contextlib.closing(ScriptedModel()) as model:
        model.functions["chat"] = lambda _: Say(text=EDIT.format(f"PARTS = []\nPARTS.append({next(numbers)})\n"))
        command = [python, "driver.py", f"{model.url}/v1", str(experiments)]
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=600)
    if done.returncode:
        raise SystemExit(f"ShinkaEvolve failed:\n{done.stderr[-2000:]}")
    return sorted(tuple(map(float, line.split())) for line in (folder / "times").read_text().splitlines())
