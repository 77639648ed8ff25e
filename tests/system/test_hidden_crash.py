"""The sample project whose edit crashes behind `| tee`, from `init` to its verdict."""

import json
import os
import sys
from pathlib import Path


def test_an_edit_that_crashes_behind_a_pipe_does_not_merge(folder, shared):
    sample = shared / "samples" / "cases" / "pipe-hides-crash"
    case, script = json.loads((sample / "case.json").read_text()), (sample / "train.py").read_text()
    folder.write({"train.py": script})("init", *case["init"], "--start")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    folder.site.spawn("serve", "--name", folder.path.name, "--gpus", "none", cwd=folder.path, PATH=path)
    folder.status_when(lambda status: status["baseline"])
    folder.write({"train.py": script.replace(case["submit"]["old"], case["submit"]["new"])})
    job = folder.job_when(folder.json("submit", "--name", "Wider"), lambda job: job["ended_at"])
    assert (job["status"], job["score"]) == ("failed", None)
    assert "`python train.py 2>&1` ended with status 1: MemoryError" in job["result"]
