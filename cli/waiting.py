"""Polling the server, in a way that survives a server restart."""

import time
from collections.abc import Callable, Iterator
from typing import TypeVar

from autolab.cli import output
from autolab.cli.json_types import Json
from autolab.cli.session import Climb
from autolab.common.errors import Refused

PATIENCE_S = 120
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
    status = ""
    for job in polls(lambda: climb.job(job_id), timeout_s):
        if job["ended_at"]:
            return job
        if job["status"] != status:
            status = job["status"]
            output.progress(f"{job['id'][:8]} is {status}.")
            if (state := climb.get("status/"))["agent"] != "running":
                output.progress(state["reason"])
    raise Refused(f"{job_id} is still {status} after {timeout_s:g} s. `autolab status` says what it waits for.")
