"""Making revisions, and moving main. Git is written first, outside any transaction, and the row after."""

import hashlib
import json

from django.utils import timezone

from autolab.climbs.actions.writing import update
from autolab.climbs.models import Climb, Job, Revision
from autolab.climbs.models.fields import new_id
from autolab.climbs.repository import Draft
from autolab.common.files import matches


def commit(climb: Climb, job: Job, draft: Draft, base: Revision, *, tuned: bool = False) -> Revision:
    """Commit a draft on `base` and keep a ref to it. The revision is returned unsaved."""
    author = job.author.username if job.author else "AutoLab"
    message = f"{job.name}\n\n{job.idea}\n\nExperiment: {job.id}\n"
    sha = climb.repository.commit(draft.tree, base.commit, message, author)
    climb.repository.keep(sha, job.id)
    return Revision(
        climb=climb,
        job=job,
        commit=sha,
        tree=draft.tree,
        run_command=draft.run_command,
        prep_command=draft.prep_command,
        base=base,
        structure=base.structure if tuned else new_id(),
    )


def with_commands(revision: Revision, run_command: str, prep_command: str) -> Revision:
    """The same commit under other commands. Its scores start afresh."""
    return Revision.objects.create(
        climb_id=revision.climb_id,
        commit=revision.commit,
        tree=revision.tree,
        run_command=run_command,
        prep_command=prep_command,
        base=revision,
        structure=new_id(),
    )


def move_main(climb: Climb, revision: Revision) -> None:
    update(revision, became_main_at=timezone.now())
    update(climb, head=revision)


def evaluation_version(climb: Climb, tree: str) -> str:
    """A hash of everything that defines the score, if main had this tree."""
    entries = climb.repository.entries(tree) if climb.protect else {}
    protected = {path: entry.blob for path, entry in entries.items() if matches(path, climb.protect)}
    reading = [climb.metric, climb.direction, climb.pick, climb.metric_regex, sorted(climb.require)]
    definition = json.dumps([reading, climb.eval_command, protected, climb.gpus], sort_keys=True)
    return hashlib.sha256(definition.encode()).hexdigest()[:12]
