"""Why a run has no score, as a sentence."""

from collections.abc import Sequence

from autolab.common.protocol import Ending

MAX_NAMES_LISTED = 12


def failure(ending: str, metric: str, exit_code: int | None, detail: str, names_seen: Sequence[str]) -> str:
    """Why a run has no score, to follow "The run" or "The baseline"."""
    last_words = f": {detail.rstrip('.')}." if detail else "."
    match ending:
        case Ending.NO_METRIC if detail:
            return f"left no readable score{last_words}"
        case Ending.NO_METRIC if names_seen:
            return f"never printed {metric}. It did print: {', '.join(names_seen[:MAX_NAMES_LISTED])}."
        case Ending.NO_METRIC:
            return f"never printed {metric}, or any other named number."
        case Ending.NOT_FINITE:
            return f"diverged: {metric} was not a finite number."
        case Ending.TIMED_OUT:
            return f"was stopped at its time limit{last_words}"
        case Ending.PREP_FAILED:
            return f"failed in its prep command{last_words}"
        case Ending.EVAL_FAILED:
            return f"failed in the eval command{last_words}"
        case _ if exit_code is None or ending == Ending.MACHINE_FAULT:
            return f"could not be executed{last_words}"
        case _ if exit_code < 0:
            return f"was killed by signal {-exit_code}{last_words}"
        case _:
            return f"crashed with exit code {exit_code}{last_words}"
