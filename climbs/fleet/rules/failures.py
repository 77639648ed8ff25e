"""Why a run has no score, as a sentence."""

from collections.abc import Sequence

from autolab.common.protocol import Ending
from autolab.scores.names import names_that_fit

MAX_NAMES_LISTED = 12
_IN_WORDS: dict[str, str] = {
    Ending.TIMED_OUT: "was stopped at its time limit",
    Ending.PREP_FAILED: "failed in its prep command",
    Ending.EVAL_FAILED: "failed in the eval command",
}


def failure(ending: str, metric: str, exit_code: int | None, detail: str, names_seen: Sequence[str]) -> str:
    """Why a run has no score, as the rest of a sentence that starts with "The run" or "The baseline"."""
    suffix = f": {detail.rstrip('.')}." if detail else "."
    match ending:
        case Ending.NO_METRIC if detail:
            return f"left no readable score{suffix}"
        case Ending.NO_METRIC if advice := names_that_fit(metric, names_seen):
            return f"never printed {metric} alone. {advice}"
        case Ending.NO_METRIC if names_seen:
            return f"never printed {metric}. It did print: {', '.join(names_seen[:MAX_NAMES_LISTED])}."
        case Ending.NO_METRIC:
            return f"never printed {metric}, or any other named number."
        case Ending.NOT_FINITE:
            return f"diverged: {metric} was not a finite number."
        case Ending.STOPPED_EARLY:
            return f"was stopped early, since {metric} was far behind main's {detail}."
        case _ if ending in _IN_WORDS:
            return f"{_IN_WORDS[ending]}{suffix}"
        case _ if exit_code is None or ending == Ending.MACHINE_FAULT:
            return f"could not be executed{suffix}"
        case _ if exit_code < 0:
            return f"was killed by signal {-exit_code}{suffix}"
        case _:
            return f"crashed with exit code {exit_code}{suffix}"
