"""The large outputs that `--keep` names. A node holds those of open experiments, and sends main's to the server."""

import fcntl
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from autolab.climbs.core import disk, storage
from autolab.climbs.core.errors import Fenced
from autolab.climbs.core.locks import locked, record
from autolab.climbs.fleet.queries.kept_files import run_kept_for_main
from autolab.climbs.models import Artifact, Climb, Node, Run
from autolab.common.errors import Refused
from autolab.common.figures import size_in_words

LEFT_FREE_BYTES = 1024**3
"""Main's files are not taken if they would leave the server's disk with less than this."""
Place = Artifact.Place


@dataclass
class Orders:
    delete: list[str] = field(default_factory=list)
    send: list[dict[str, Any]] = field(default_factory=list)


def review(node: Node, held: Sequence[str], budget_bytes: int) -> Orders:
    """Decide on each folder of files that a node holds. Within its budget, main's come first, and then the newest."""
    runs = node.runs.filter(pk__in=[name.partition(".")[0] for name in held], climb__nodes=node)
    runs = runs.select_related("climb", "job").defer("series", "metrics", "by_step")
    known = {name: run for run in runs if (name := f"{run.id}.{run.attempt}") in held}
    orders, room_bytes = Orders(delete=[name for name in held if name not in known]), budget_bytes
    ended = {name: run for name, run in known.items() if run.status not in Run.OPEN}
    for name, run in sorted(ended.items(), key=lambda item: _rank(item[1])):
        with locked(run.climb_id) as climb:
            files, chosen = run.artifacts.filter(place=Place.NODE), run_kept_for_main(climb)
            size_bytes = sum(each.size_bytes for each in files)
            if run == chosen and files:
                orders.send += _sending(climb, name, files)
            elif not files or (why := _why_not_held(climb, run, chosen, size_bytes > room_bytes, budget_bytes)):
                drop(files, why if files else "")
                orders.delete.append(name)
                continue
            room_bytes -= size_bytes
    return orders


def _rank(run: Run) -> tuple[bool, int]:
    return run.revision_id != run.climb.head_id, -run.seed


def _why_not_held(climb: Climb, run: Run, chosen: Run | None, is_over_budget: bool, budget_bytes: int) -> str:
    if run.revision_id == climb.head_id:
        if chosen and not chosen.artifacts.filter(place=Place.NODE).exists():
            return f"Those of run {chosen.short_id} are kept for main."
    elif run.job is None or run.job.has_ended:
        return "Its code is not main's."
    return f"Its node keeps at most {size_in_words(budget_bytes)}. See `serve --keep-space`." * is_over_budget


def _sending(climb: Climb, folder: str, files: QuerySet[Artifact]) -> list[dict[str, Any]]:
    unsent_bytes = sum(each.size_bytes - _received(each) for each in files)
    if unsent_bytes + LEFT_FREE_BYTES > disk.free_bytes() or storage.why_no_room(climb.owner, unsent_bytes):
        return []  # They stay on the node, and are sent once there is room.
    return [{"id": each.id, "folder": folder, "path": each.path, "offset": _received(each)} for each in files]


def _received(artifact: Artifact) -> int:
    return artifact.file.stat().st_size if artifact.file.exists() else 0


def receive(node: Node, artifact_id: str, offset: int, chunks: Iterable[bytes]) -> tuple[int, bool]:
    """Add a piece of a file, if it starts where the last ended. Returns the next offset, and whether that is all."""
    wanted = Artifact.objects.filter(pk=artifact_id, run__node=node, run__climb__nodes=node, is_large=True)
    artifact = wanted.exclude(place=Place.DROPPED).select_related("run").first()
    if artifact is None:
        raise Fenced("That file is no longer wanted.")
    artifact.file.parent.mkdir(parents=True, exist_ok=True)
    with artifact.file.open("ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        size = file.seek(0, 2)
        for chunk in chunks if size == offset else ():
            if size + len(chunk) > artifact.size_bytes:
                raise Refused("That is more than the file holds.")
            size += file.write(chunk)
    if size == artifact.size_bytes:
        _complete(artifact)
    return size, size == artifact.size_bytes


def _complete(artifact: Artifact) -> None:
    """Once all of a run's files have arrived, they replace those of the main before."""
    with locked(artifact.run.climb_id) as climb:
        if not Artifact.objects.filter(pk=artifact.pk, place=Place.NODE).update(place=Place.SERVER):
            return
        if not artifact.run.artifacts.filter(place=Place.NODE).exists() and artifact.run.revision_id == climb.head_id:
            others = Artifact.objects.filter(run__climb=climb, is_large=True, place=Place.SERVER)
            drop(others.exclude(run=artifact.run), f"Those of run {artifact.run.short_id} are now kept for main.")
            record(climb, "outputs_kept", f"Main's kept files are on the server, from run {artifact.run.short_id}.")


def drop(files: QuerySet[Artifact], why: str) -> None:
    for artifact in files.select_related("run"):
        transaction.on_commit(partial(artifact.file.unlink, missing_ok=True))
    files.update(place=Place.DROPPED, note=why)
