"""The ranks that put a job at a given place in the queue."""

from collections.abc import Sequence


def with_one_inserted(ranks: Sequence[int], index: int, rank_of_people: int) -> list[int]:
    """The queue's ascending `ranks`, with one more at `index`. Up to there none tie, since age would order them.

    Ranks change as little as they can. A job that is put among the agent's ideas is then still behind whatever people
    queue later, and one that is put among people's jobs is ahead of whatever the agent queues later.
    """
    ahead, behind = ranks[:index], ranks[index:]
    rank = min([ahead[-1] if ahead else rank_of_people - 1, *(first - 1 for first in behind[:1])])
    result = [rank]
    for earlier in reversed(ahead):
        result.append(min(earlier, result[-1] - 1))
    return [*reversed(result), *behind]
