"""What is climbed, and the scripted model that climbs it."""

from typing import Any

from benchmarks import researcher
from tests.support.model import Request, call

LINES = 20
GAIN_EVERY = 10
WORK = f"""import os, time
seed = os.environ["AUTOLAB_SEED"]
with open(os.environ["LEDGER"], "a") as ledger:
    print(os.environ["AUTOLAB_OUTPUT_DIR"].split("/")[-2], file=ledger)
for line in range({LINES}):
    print(f"seed {{seed}}, line {{line}}", "." * 1000, flush=True)
    time.sleep(0.1)
"""


def files(experiments: int) -> dict[str, str]:
    return researcher.project(WORK, experiments)


def change(number: int) -> tuple[str, str]:
    return researcher.change(number, GAIN_EVERY)


def whole_log(seed: int, score: float) -> str:
    return "".join(f"seed {seed}, line {line} {'.' * 1000}\n" for line in range(LINES)) + f"val_loss: {score:.5f}\n"


class Rememberer(researcher.Researcher):
    """Each analysis leaves a lesson, so that a doubled one would show."""

    def __init__(self) -> None:
        super().__init__(GAIN_EVERY)
        self.functions["analyze"] = self.analyze

    def answer(self, request: Request) -> Any:
        self.requests.clear()  # Thousands of prompts would only fill the memory.
        return super().answer(request)

    def code(self, request: Request) -> list[Any]:
        """Every third idea is coded by a shell command that adds to its line, so that a doubled one would show."""
        number = researcher.number_in(request)
        answers = [message["content"] for message in request.body["messages"] if message["role"] == "tool"]
        old, new = change(number)
        if number % 3 == 0 and not answers:
            command = f"sleep 1; sed -i 's/^PART_{number} = .*/&{new[len(old) - 1 : -1]}/' config.py"
            return [call("run_command", command=command, keep=["config.py"])]
        if number % 3 == 0 and len(answers) == 1 and "Kept: " not in answers[0]:
            return [call("edit_file", path="config.py", old=old, new=new)]
        return super().code(request)

    def analyze(self, _: Request) -> list[Any]:
        return [call("submit_analysis", explanation="The loss fell.", lesson=f"Lesson {next(self.ids)} holds.")]
