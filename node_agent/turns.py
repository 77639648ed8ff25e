"""Keeping the agent's commands apart from runs whose score is a time, which a busy CPU would change."""

import threading
from dataclasses import dataclass
from itertools import takewhile
from typing import Self


class Turns:
    """A queue in which timed runs may overlap, and so may commands, but never one of each. Neither can starve."""

    def __init__(self) -> None:
        self._queue: list[Turn] = []
        self._changed = threading.Condition()

    def join(self, *, is_timed: bool, has_begun: bool = False, is_session: bool = False) -> "Turn":
        """What an earlier daemon has already begun goes to the front.

        So does a command while a coding agent is at work, since the agent may be waiting for it.
        """
        with self._changed:
            at_work = takewhile(lambda turn: not turn.is_timed, self._queue)
            goes_first = has_begun or (not (is_timed or is_session) and any(turn.is_session for turn in at_work))
            self._queue.insert(0 if goes_first else len(self._queue), turn := Turn(self, is_timed, is_session))
        return turn

    def wait(self, turn: "Turn", timeout_s: float) -> bool:
        def may_go() -> bool:
            return all(ahead.is_timed == turn.is_timed for ahead in self._queue[: self._queue.index(turn)])

        with self._changed:
            return self._changed.wait_for(may_go, timeout_s)

    def leave(self, turn: "Turn") -> None:
        with self._changed:
            self._queue.remove(turn)
            self._changed.notify_all()


@dataclass(frozen=True, eq=False)
class Turn:
    """A place in the queue, which is given up at the end of a `with` block."""

    turns: Turns
    is_timed: bool
    is_session: bool

    def wait(self, timeout_s: float) -> bool:
        """Whether it is this one's turn, after waiting up to this long."""
        return self.turns.wait(self, timeout_s)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.turns.leave(self)
