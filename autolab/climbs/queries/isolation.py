"""What the nodes have seen of runs depending on something other than their commit."""

from collections import Counter

from autolab.climbs.models import Climb
from autolab.common.figures import some

RECENT_RUNS = 10


def warnings_of(climb: Climb) -> list[str]:
    latest = climb.main.runs.exclude(ended_at=None).exclude(ending="").values_list("warnings", flat=True).last()
    return list(latest or ())


def lasting_files(climb: Climb) -> list[str]:
    """Files through which one run could affect the next: those under --data, and others that several runs wrote."""
    recent = climb.main.runs.exclude(ending="").reverse().values_list("outside_writes", flat=True)[:RECENT_RUNS]
    writers = Counter(path for paths in recent for path in paths)
    return [*climb.data_writes, *(path for path, runs in writers.items() if runs > 1)]


def likely_cause_of_drift(climb: Climb) -> str:
    """Why repeats of one commit may have stopped agreeing, and what to do, in a sentence or two."""
    if files := lasting_files(climb):
        return f"Runs write {some(files)}, which later runs may read. Have the script start afresh in its own folder."
    return (
        "A run may be resuming from a checkpoint or a cache that an earlier one left outside its folder, "
        "or the data or the machine has changed."
    )
