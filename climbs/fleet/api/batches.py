"""Answering many nodes' requests with one query. Building a query costs Django far more than running it."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

from django.db import close_old_connections

Question = TypeVar("Question")
Answer = TypeVar("Answer")
MOST_AT_ONCE = 250
LONGEST_REST_S = 0.25


async def query_in(thread: ThreadPoolExecutor, query: Callable[[], Answer]) -> Answer:
    def run() -> Answer:
        try:
            return query()
        finally:
            close_old_connections()

    return await asyncio.get_running_loop().run_in_executor(thread, run)


class Batcher(Generic[Question, Answer]):
    """Requests that arrive while one batch is being answered make up the next. A lone request waits for nothing."""

    def __init__(self, answer_all: Callable[[Sequence[Question]], Sequence[Answer]], rest: float = 0) -> None:
        """After each batch it rests for `rest` times as long as that took, so that the next is larger."""
        self._answer_all, self._rest = answer_all, rest
        self._waiting: list[tuple[Question, asyncio.Future[Answer]]] = []
        self._thread, self._worker = ThreadPoolExecutor(1, "batch"), list[asyncio.Task[None]]()

    async def __call__(self, question: Question) -> Answer:
        answer: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        self._waiting.append((question, answer))
        if all(task.done() for task in self._worker):
            self._worker = [asyncio.create_task(self._work())]
        return await answer

    async def _work(self) -> None:
        clock = asyncio.get_running_loop().time
        while self._waiting:
            batch, self._waiting, began = self._waiting[:MOST_AT_ONCE], self._waiting[MOST_AT_ONCE:], clock()
            await self._answer(batch)
            if len(self._waiting) < MOST_AT_ONCE:
                await asyncio.sleep(min(self._rest * (clock() - began), LONGEST_REST_S))

    async def _answer(self, batch: list[tuple[Question, asyncio.Future[Answer]]]) -> None:
        try:
            answers = await query_in(self._thread, lambda: self._answer_all([question for question, _ in batch]))
            for (_, future), answer in zip(batch, answers, strict=True):
                if not future.done():  # Its node may have hung up.
                    future.set_result(answer)
        except Exception as error:
            for future in (future for _, future in batch if not future.done()):
                future.set_exception(error)
