"""A scripted model whose every idea changes a line of its own, and the project that it changes."""

import itertools
import random
import re
from collections import Counter
from typing import Any

from tests.support.model import Request, ScriptedModel, call

NOISE = 0.01
GAIN_SDS = 6
"""Large enough to be confirmed at once, and too small to merge without that."""
SCORING = f"""
import os, random
import config
loss = 9 + sum(value for name, value in vars(config).items() if name.startswith("PART_"))
print(f"val_loss: {{loss + random.Random(os.environ['AUTOLAB_SEED']).gauss(0, {NOISE}):.5f}}")
"""


def project(work: str, ideas: int) -> dict[str, str]:
    """Its script does `work` and prints a score. There are lines to spare, since a plan that is cut short uses some."""
    return {"train.py": work + SCORING, "config.py": "".join(f"PART_{n} = 0.0\n\n" for n in range(3 * ideas + 50))}


def number_in(request: Request) -> int:
    return int(re.findall(r"Name: Change part (\d+)", request.text)[-1])


def change(number: int, gain_every: int) -> tuple[str, str]:
    """The line of config.py that this idea changes, before and after."""
    is_gain = number % gain_every == gain_every // 2
    sds = -GAIN_SDS if is_gain else abs(random.Random(number).gauss(0, 3))
    return f"PART_{number} = 0.0\n", f"PART_{number} = 0.0 + {sds * NOISE:.6f}\n"


def tally(counts: Counter[str]) -> str:
    return ", ".join(f"{name} {count}" for name, count in counts.most_common())


class Researcher(ScriptedModel):
    """One idea in `gain_every` is a real gain, and the rest do nothing or harm."""

    def __init__(self, gain_every: int) -> None:
        super().__init__()
        self.gain_every, self.numbers = gain_every, itertools.count(1)
        self.functions |= {"plan": self.plan, "code": self.code}

    def plan(self, request: Request) -> list[Any]:
        asked = re.search(r"Propose up to (\d+) experiment", request.text)
        numbers = itertools.islice(self.numbers, int(asked[1]) if asked else 0)
        ideas = [{"name": f"Change part {n}", "idea": f"Change part {n}, which may lower the loss."} for n in numbers]
        return [call("propose_experiments", experiments=ideas)]

    def code(self, request: Request) -> list[Any]:
        if any(message["role"] == "tool" for message in request.body["messages"]):
            return [call("finish")]
        old, new = change(number_in(request), self.gain_every)
        return [call("edit_file", path="config.py", old=old, new=new)]
