"""Replies that a capable model really gave must keep working with our tools. They are model-written, and unedited."""

import json
from pathlib import Path

from autolab.cli.demo import EXAMPLE
from tests.support.lab import Lab

REPLAY = json.loads(Path(__file__).with_name("replay.json").read_text())


def test_a_models_own_plan_code_and_analysis_replay_on_the_example(owner, model):
    def as_calls(reply):
        return [(call["name"], call["arguments"]) for call in reply]

    model.will("plan", *map(as_calls, REPLAY["plan"]))
    model.will("code", *map(as_calls, REPLAY["code"]))
    model.functions["analyze"] = as_calls(REPLAY["analyze"][0])
    files = {path.name: path.read_text() for path in EXAMPLE.glob("*.py")}
    lab = Lab(owner, files, noise=0, autogen=True, max_experiments=5, protect=["data.py", "evaluate.py"]).start()

    adam, centring = lab.jobs(origin="agent")
    assert [job["review"] for job in (adam, centring)] == ["passed", "passed"]
    assert "class Adam" in lab.files(adam["commit"])["optimizer.py"]
    assert "mean" in lab.files(centring["commit"])["model.py"]
    assert len(lab.jobs(origin="tuner")) == 3
    assert not any("Error: " in str(request.last) for request in model.requests)
