"""Polling the server, in a way that survives a server restart."""

import time
from collections.abc import Callable, Iterator
from typing import TypeVar

from autolab.cli import output, views
from autolab.cli.json_types import Json
from autolab.cli.session import Climb
from autolab.common.errors import Refused

PATIENCE_S = 120
STATUS_INTERVAL_S = 5
Answer = TypeVar("Answer")


def polls(ask: Callable[[], Answer], timeout_s: float | None = None) -> Iterator[Answer]:
    """Yield `ask()` until the timeout, every 0.1 s at first and slowing to once a second.

    After the first answer, an unreachable server is an error only once it has been down for PATIENCE_S.
    """
    from autolab.common.client import Unreachable

    started = answered = time.monotonic()
    yield ask()
    while timeout_s is None or time.monotonic() - started < timeout_s:
        time.sleep(min(1.0, 0.1 + (time.monotonic() - started) / 30))
        try:
            answer = ask()
        except Unreachable:
            if time.monotonic() - answered > PATIENCE_S:
                raise
        else:
            answered = time.monotonic()
            yield answer


def until_ended(climb: Climb, job_id: str, timeout_s: float | None = None) -> Json:
    status, warned, check_at = "", "", 0.0
    for job in polls(lambda: climb.job(job_id), timeout_s):
        if job["ended_at"]:
            return job
        if job["status"] != status:
            status, check_at = job["status"], 0.0
            output.progress(f"{job['id'][:8]} is {status}.")
        if job["kind"] == "experiment" and time.monotonic() >= check_at:
            check_at = time.monotonic() + STATUS_INTERVAL_S
            if (obstacle := _obstacle(climb, job_id)) not in ("", warned):
                output.warn(warned := obstacle)
    raise Refused(f"{job_id} is still {status} after {timeout_s:g} s. `autolab status` says what it waits for.")


def is_at_rest(status: Json) -> bool:
    """Whether the climb has stopped, or is idle with nothing to propose."""
    has_no_ideas = bool(status.get("nothing_left")) or not status["autogen"]
    is_idle = status["agent"] == "idle" and not any(status["counts"][name] for name in views.UNDER_WAY)
    return bool(status["agent"] == "stopped" or (is_idle and has_no_ideas))


def until_at_rest(climb: Climb, timeout_s: float | None = None) -> Json:
    """The climb's status, once it will do nothing more without a person."""
    for status in polls(lambda: climb.get("status/"), timeout_s):
        if is_at_rest(status) or status["agent"] in ("needs_attention", "no_llm"):
            return dict(status)
    raise Refused(f"The climb is still at work after {timeout_s:g} s. {status['reason']}")


def _obstacle(climb: Climb, job_id: str) -> str:
    """What a person must do before the experiment can go on, or an empty string."""
    from autolab.common.client import Unreachable

    try:
        state = climb.get("status/")
        # The job is read again, since its own verdict may be what completed the climb.
        if state["agent"] not in ("stopped", "needs_attention", "no_llm") or (job := climb.job(job_id))["ended_at"]:
            return ""
    except Unreachable:
        return ""
    advice = " Run `autolab start` to resume it." if state["status"] == "completed" else ""
    return f"{job['id'][:8]} is waiting. {state['reason']}{advice}"
