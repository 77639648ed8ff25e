"""What is climbed, and the scripted model that climbs it. Every idea changes a line of its own."""

import itertools
import random
import re
from typing import Any

from tests.support.model import Request, ScriptedModel, call

NOISE = 0.01
GAIN_EVERY = 10
LINES = 20
TRAIN = f"""import os, random, time
import config
seed = os.environ["AUTOLAB_SEED"]
with open(os.environ["LEDGER"], "a") as ledger:
    print(seed, file=ledger)
for line in range({LINES}):
    print(f"seed {{seed}}, line {{line}}", flush=True)
    time.sleep(0.1)
loss = 9 + sum(value for name, value in vars(config).items() if name.startswith("PART_"))
print(f"val_loss: {{loss + random.Random(seed).gauss(0, {NOISE}):.5f}}")
"""


def files(experiments: int) -> dict[str, str]:
    """With lines to spare, since a plan that is cut short uses some up."""
    return {"train.py": TRAIN, "config.py": "".join(f"PART_{n} = 0.0\n\n" for n in range(3 * experiments + 50))}


def whole_log(seed: int, score: float) -> str:
    return "".join(f"seed {seed}, line {line}\n" for line in range(LINES)) + f"val_loss: {score:.5f}\n"


class Researcher(ScriptedModel):
    """One idea in ten is a real gain, and the rest do nothing or harm."""

    def __init__(self) -> None:
        super().__init__()
        self.numbers = itertools.count()
        self.functions |= {"plan": self.plan, "code": self.code, "analyze": self.analyze}

    def answer(self, request: Request) -> Any:
        self.requests.clear()  # Thousands of prompts would only fill the memory.
        return super().answer(request)

    def plan(self, request: Request) -> list[Any]:
        asked = re.search(r"Propose (\d+) experiment", request.text)
        numbers = itertools.islice(self.numbers, int(asked[1]) if asked else 0)
        ideas = [{"name": f"Change part {n}", "idea": f"Change part {n}, which may lower the loss."} for n in numbers]
        return [call("propose_experiments", experiments=ideas)]

    def code(self, request: Request) -> list[Any]:
        if any(message["role"] == "tool" for message in request.body["messages"]):
            return [call("finish")]
        number = int(re.findall(r"Name: Change part (\d+)", request.text)[-1])
        sds = -6 if number % GAIN_EVERY == GAIN_EVERY // 2 else abs(random.Random(number).gauss(0, 3))
        old, new = f"PART_{number} = 0.0\n", f"PART_{number} = 0.0 + {sds * NOISE:.6f}\n"
        return [call("edit_file", path="config.py", old=old, new=new)]

    def analyze(self, _: Request) -> list[Any]:
        return [call("submit_analysis", explanation="The loss fell.", lesson=f"Lesson {next(self.ids)} holds.")]
