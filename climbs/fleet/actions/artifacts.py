"""Storing the files that a run left in its output folder."""

from collections.abc import Iterable
from functools import partial

from django.db import transaction
from django.db.models import QuerySet, Sum

from autolab.climbs.core import storage
from autolab.climbs.core.errors import Fenced
from autolab.climbs.fleet.actions import leases
from autolab.climbs.models import Artifact, Node
from autolab.common.errors import Refused
from autolab.common.figures import size_in_words
from autolab.common.files import is_safe_path
from autolab.common.protocol import MAX_ARTIFACT_BYTES, MAX_ARTIFACTS

MAX_CLIMB_BYTES = 20 * 1024**3


def store(node: Node, run_id: str, attempt: int, path: str, size_bytes: int, chunks: Iterable[bytes]) -> None:
    """Store an uploaded file.

    The checks run under the climb's lock, before and after the file is written. The write itself takes no lock, so a
    slow upload blocks nothing.
    """
    with leases.run_transaction(node, run_id, attempt) as (_, run):
        artifact = Artifact(run=run, attempt=attempt, path=path, size_bytes=size_bytes)
        _replace_old_and_check(artifact)
    try:
        artifact.file.parent.mkdir(parents=True, exist_ok=True)
        with artifact.file.open("wb") as file:
            if sum(map(file.write, chunks)) != size_bytes:
                raise Refused("The upload was cut short.")
        with leases.run_transaction(node, run_id, attempt) as (_, artifact.run):
            _replace_old_and_check(artifact)
            artifact.save()
            storage.add(run.climb_id, "artifact_bytes", size_bytes)
    except BaseException:
        artifact.file.unlink(missing_ok=True)
        raise


def _replace_old_and_check(artifact: Artifact) -> None:
    """Delete the artifacts that this one replaces, and check the run's status, the path and the size limits."""
    run = artifact.run
    if not run.takes_uploads:
        raise Fenced("This run has ended.")
    if not is_safe_path(artifact.path):
        raise Refused("That is not a path inside the output folder.")
    for outdated in run.artifacts.exclude(attempt=run.attempt) | run.artifacts.filter(path=artifact.path):
        transaction.on_commit(partial(outdated.file.unlink, missing_ok=True))
        outdated.delete()
    if run.artifacts.count() >= MAX_ARTIFACTS:
        raise Refused(f"A run keeps at most {MAX_ARTIFACTS} files.")
    if _size(run.artifacts.all()) + artifact.size_bytes > MAX_ARTIFACT_BYTES:
        raise Refused(f"A run keeps at most {size_in_words(MAX_ARTIFACT_BYTES)} of files.")
    if (
        _size(Artifact.objects.filter(run__climb=run.climb_id, is_large=False, place=Artifact.Place.SERVER))
        + artifact.size_bytes
        > MAX_CLIMB_BYTES
    ):
        raise Refused(f"The climb's artifacts have reached their limit of {size_in_words(MAX_CLIMB_BYTES)}.")
    storage.require_room(run.climb.owner, artifact.size_bytes)


def _size(artifacts: QuerySet[Artifact]) -> int:
    return artifacts.aggregate(total=Sum("size_bytes"))["total"] or 0
