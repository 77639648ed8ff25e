"""Making revisions, and moving main. Git is written first, outside any transaction, and the row after."""

import hashlib
import json

from django.db.models import Q
from django.utils import timezone

from autolab.climbs.core.locks import update
from autolab.climbs.experiments.queries.main_history import main_histories
from autolab.climbs.git.repository import Draft
from autolab.climbs.models import Climb, Job, Revision
from autolab.climbs.models.fields import new_id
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
    """A new revision of the same commit with other commands. It shares no scores with the old one."""
    return Revision.objects.create(
        climb_id=revision.climb_id,
        commit=revision.commit,
        tree=revision.tree,
        run_command=run_command,
        prep_command=prep_command,
        base=revision,
        structure=new_id(),
    )


def with_current_commands(climb: Climb, base: Revision) -> Revision:
    """The earlier main `base`, with any run or prep command that a person has set since."""
    main = base
    while main.became_main_at is None and main.base:  # `base` may itself be an earlier result of this function.
        main = main.base
    run, prep = main_histories([climb])[climb.id].commands_for(main.id)
    same = climb.revisions.filter(commit=main.commit, run_command=run, prep_command=prep)
    return same.filter(Q(job=None) | Q(pk=main.pk)).order_by("id").last() or with_commands(main, run, prep)


def move_main(climb: Climb, revision: Revision) -> None:
    """Make a revision main. It must be based on current main, and its job's `contains` and `removes` must be set."""
    assert climb.head_id in (revision.id, revision.base_id)
    is_a_move = climb.head_id != revision.id
    update(revision, became_main_at=timezone.now())
    update(climb, head=revision)
    if is_a_move and revision.job_id:
        history = main_histories([climb])[climb.id]
        for job in (*history.moves[-1].added, *history.moves[-1].removed):
            links = {"merged_in": history.merged_in(job), "reverted_in": history.reverted_in(job)}
            Job.objects.filter(pk=job).update(**links, combinable=False)


def evaluation_version(climb: Climb, tree: str) -> str:
    """A hash of everything that defines the score, if main had this tree."""
    entries = climb.repository.entries(tree) if climb.protect else {}
    protected = {path: entry.blob for path, entry in entries.items() if matches(path, climb.protect)}
    reading = [climb.metric, climb.direction, climb.pick, climb.metric_regex, sorted(climb.require)]
    # These are hashed only if set, so that versions stored before these fields existed stay valid.
    optional = {"cache": sorted(climb.cache), "command_changes": climb.command_changes}
    extra = [{name: value} for name, value in optional.items() if value]
    definition = json.dumps([reading, climb.eval_command, protected, climb.gpus, *extra], sort_keys=True)
    return hashlib.sha256(definition.encode()).hexdigest()[:12]
