"""The round trip of the agent's command `true`: from the model's reply to its next request, with 2,000 files."""

import contextlib
import itertools
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.speed import Figure
from benchmarks.speed.gap import FILES, large_project
from tests.support.model import ScriptedModel, call
from tests.support.site import GOAL, Folder, Site

STEPS = 2
COMMANDS_IN_A_STEP = 15
TRUE = call("run_command", command="true")


def measure(folder: Path, _: Path | None) -> Iterator[Figure]:
    with (
        contextlib.closing(ScriptedModel()) as model,
        contextlib.closing(Site(folder, AUTOLAB_MODEL_URL=f"{model.url}/v1")) as site,
    ):
        project = Folder(site.start(), folder / "project").write(large_project())
        project("init", "-y", "--start", "--autogen", "off", "--model", "local:scripted", *GOAL)
        project.serve()
        project.status_when(lambda status: status["counts"]["merged"])
        for work, edits in (("The agent's `true`", False), ("An edit and then `true`", True)):
            trips_ms = [trip for _ in range(STEPS) for trip in _round_trips_ms(project, model, edits=edits)]
            beside = f"{len(trips_ms)} commands, nine in ten within {statistics.quantiles(trips_ms, n=10)[-1]:.0f} ms"
            target_ms = None if edits else 500
            yield Figure(f"{work}, {FILES:,} files, median", statistics.median(trips_ms), target_ms, " ms", beside)


def _round_trips_ms(project: Folder, model: ScriptedModel, *, edits: bool) -> list[float]:
    asked_at: list[float] = []

    def reply(_: object) -> list[object]:
        asked_at.append(time.monotonic())
        if len(asked_at) > COMMANDS_IN_A_STEP:
            return [call("give_up", reason="That is enough.")]
        return [call("write_file", path="config.py", content=f"RATE = {asked_at[-1]}\n")] * edits + [TRUE]

    model.functions["code"] = reply
    job = project.job_when(project.post("jobs/", idea=f"Run commands, at {time.time()}."), lambda now: now["ended_at"])
    if [command["exit_code"] for command in job["steps"][0]["commands"]] != [0] * COMMANDS_IN_A_STEP:
        raise RuntimeError(f"Not every command succeeded: {job['steps']}")
    return [1000 * (later - earlier) for earlier, later in itertools.pairwise(asked_at)]
