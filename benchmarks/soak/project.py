"""What is climbed, and the scripted model that climbs it."""

from typing import Any

from benchmarks import researcher
from tests.support.model import Request, call

LINES = 20
WORK = f"""import os, time
seed = os.environ["AUTOLAB_SEED"]
with open(os.environ["LEDGER"], "a") as ledger:
    print(seed, file=ledger)
for line in range({LINES}):
    print(f"seed {{seed}}, line {{line}}", flush=True)
    time.sleep(0.1)
"""


def files(experiments: int) -> dict[str, str]:
    return researcher.project(WORK, experiments)


def whole_log(seed: int, score: float) -> str:
    return "".join(f"seed {seed}, line {line}\n" for line in range(LINES)) + f"val_loss: {score:.5f}\n"


class Rememberer(researcher.Researcher):
    """Each analysis leaves a lesson, so that a doubled one would show."""

    def __init__(self, gain_every: int) -> None:
        super().__init__(gain_every)
        self.functions["analyze"] = self.analyze

    def answer(self, request: Request) -> Any:
        self.requests.clear()  # Thousands of prompts would only fill the memory.
        return super().answer(request)

    def analyze(self, _: Request) -> list[Any]:
        return [call("submit_analysis", explanation="The loss fell.", lesson=f"Lesson {next(self.ids)} holds.")]
