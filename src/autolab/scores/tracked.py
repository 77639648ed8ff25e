"""What a run logs to a tracker: TensorBoard, W&B, MLflow or trackio. Each value comes with its own step."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import NamedTuple

from autolab.common.text import plain
from autolab.scores.curves import Curve
from autolab.scores.ledger import Ledger
from autolab.scores.measurement import Scoring
from autolab.scores.names import fits_of, is_split, key_of, names_in
from autolab.scores.numbers import is_number
from autolab.scores.pairs import Field, Role
from autolab.scores.steps import StepTracker, counters_in

TENSORBOARD = "TensorBoard"
TRACKERS = ("W&B", "MLflow", "trackio", TENSORBOARD)
"""If several have the score, the first counts. TensorBoard is last, since it rounds to single precision."""
_MAX_NAME_CHARS = 100


class Logged(NamedTuple):
    tracker: str
    name: str
    printed: str
    step: str = ""
    folder: str = ""
    """For TensorBoard, the folder of the event file."""


def values_in(lines: bytes) -> Iterator[Logged]:
    """The values in whole lines of the file that the node's hook writes."""
    rows = (line.split("\t") for line in lines.decode(errors="replace").split("\n"))
    return (Logged(*row) for row in rows if len(row) == 4 and row[0] in TRACKERS)


class Tracked:
    """Everything read so far from one tracker."""

    def __init__(self, scoring: Scoring) -> None:
        self.ledger, self.steps = Ledger(scoring), StepTracker()
        self._scores_by_folder: dict[str, tuple[str, str]] = {}

    @property
    def ambiguity(self) -> str:
        """Writers in two folders may end on two values of one tag, for two splits or folds. Neither is chosen."""
        if len(names := dict(self._scores_by_folder.values())) < 2:
            return ""
        first, second, *_ = sorted(names.values())
        return f"{TENSORBOARD} has both {first} and {second}. Give the full name of the one you mean."

    def add(self, logged: Logged) -> None:
        score, name = self.ledger.score, plain(_name_of(logged))[:_MAX_NAME_CHARS]
        full_name = f"{PurePath(logged.folder).name}/{name}"
        if logged.folder and key_of(full_name) in [watch.key for watch in self.ledger.watches]:
            name = full_name
        elif logged.folder and score.key in fits_of(name):
            self._scores_by_folder[logged.folder] = logged.printed, full_name
        place = f"{logged.tracker}, step {logged.step}" if is_number(logged.step) else logged.tracker
        line, before = f"{place}: {name} = {logged.printed}", (score.curve, score.curve.count)
        role = Role.STATED if is_number(logged.printed) else Role.WORD
        self.ledger.record(line, [Field(name, len(line) - len(logged.printed), len(line), role)])
        if (score.curve, score.curve.count) != before:
            self.steps.see(line, counters_in(place))
            self.steps.add(score.value, is_first=score.curve is not before[0])
            _add_step(score.curve, logged.step)
        elif role is Role.STATED and (curve := self.ledger.curves.get(key_of(names_in(name)[-1]))):
            _add_step(curve, logged.step)


def _add_step(curve: Curve, step: str) -> None:
    """A value with no step, such as a summary, is put at the step of the one before."""
    curve.steps = curve.steps or Curve("step")
    curve.steps.add(step if is_number(step) else curve.steps.last or "0")


def _name_of(logged: Logged) -> str:
    """Keras writes each split to a folder of that name. PyTorch's `add_scalars("loss", {"val": x})` uses `loss_val`."""
    folder, joined = PurePath(logged.folder).name, f"{logged.name.replace('/', '_')}_"
    if folder.startswith(joined):
        return f"{logged.name}/{folder.removeprefix(joined)}"
    return f"{folder}/{logged.name}" if is_split(folder) else logged.name
