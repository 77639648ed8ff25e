"""Getting commits onto the node, if possible before the run that needs them is claimed."""

import contextlib
import threading
from collections.abc import Sequence

from autolab.common.client import Client
from autolab.common.errors import Refused
from autolab.common.git import Git, GitFailed
from autolab.common.protocol import Assignment
from autolab.node_agent.prep import Aborted

TRIES = 3
SOON = 3
REFS_KEPT = 100

_one_at_a_time = threading.Lock()


def fetch(client: Client, repository: Git, assignment: Assignment, aborted: threading.Event) -> None:
    for tries_left in reversed(range(TRIES)):
        try:
            _fetch(client, repository, assignment.project, [assignment.commit])
            if assignment.is_check:  # Its commit is often here already, and it must show that the next one can come.
                repository.reach(client.git_url(assignment.project), client.token)
        except GitFailed:
            if not tries_left:
                raise
            if aborted.wait(1):
                raise Aborted from None
        else:
            return


def fetch_ahead(client: Client, repository: Git, assignment: Assignment) -> None:
    """Prefetch all upcoming commits in one fetch, but only once one of the next few is missing."""
    if not all(map(repository.has_fetched, assignment.upcoming[:SOON])):
        with contextlib.suppress(Refused, OSError):
            _fetch(client, repository, assignment.project, assignment.upcoming)


def _fetch(client: Client, repository: Git, project: str, commits: Sequence[str]) -> None:
    if all(map(repository.has_fetched, commits)):
        return
    with _one_at_a_time:
        if not (repository.path / "info" / "attributes").exists():
            repository.create()
        # Each fetch sends the server every ref, so old refs are deleted to keep it fast.
        for ref in sorted(repository.path.glob("refs/fetched/*"), key=lambda ref: -ref.stat().st_mtime)[REFS_KEPT:]:
            ref.unlink()
        for lock in repository.path.glob("refs/fetched/*.lock"):
            lock.unlink()  # Left by a daemon that was killed.
        repository.fetch(client.git_url(project), client.token, *commits)
