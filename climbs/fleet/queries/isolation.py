"""Warnings that a run may depend on more than its commit, based on what nodes have reported."""

from collections import Counter
from collections.abc import Sequence

from autolab.climbs.models import Climb, Job, Node, Run
from autolab.common.figures import some
from autolab.common.packages import PackageDifference
from autolab.common.protocol import ISOLATING_VERSION

RECENT_RUNS = 10


def warnings_of(climb: Climb) -> list[str]:
    return [*_warnings_of_main(climb), *filter(None, [data_warning(climb.data_writes), _old_nodes(climb)])]


def _warnings_of_main(climb: Climb) -> list[str]:
    return list(climb.main.runs.exclude(ending="").values_list("warnings", flat=True).last() or ())


def data_warning(paths: Sequence[str]) -> str:
    if not paths:
        return ""
    return (
        f"Runs write {some(paths)} under --data, which all commits share. Reusing such a file can hide an edit's "
        "effect, and your own copy may be overwritten. Name a cache with `autolab settings --cache PATH`, and save "
        "checkpoints outside --data."
    )


def _old_nodes(climb: Climb) -> str:
    old = climb.nodes.filter(protocol__lt=ISOLATING_VERSION, seen_at__gte=Node.online_since())
    if names := list(old.values_list("name", flat=True)):
        return (
            f"The AutoLab on {some(names)} is too old to give each run its own Python environment, to keep --cache "
            "paths apart, or to notice a crash in a pipeline. Upgrade it."
        )
    return ""


def caveats_of(job: Job) -> list[str]:
    """Warnings to add to a job's verdict, if its score may depend on more than its commit."""
    since_repair = {"revision__gte": job.change.id} if job.codings and job.revision_id else {}
    runs = list(job.runs.filter(**since_repair).exclude(ending="").values_list("warnings", "data_writes"))
    if not runs:
        return []
    caveats = list(dict.fromkeys(warning for warnings, _ in runs for warning in warnings))
    if written := list(dict.fromkeys(path for _, paths in runs for path in paths)):
        caveats.append(f"It wrote {some(written)} under --data, which all commits share.")
    shared = Climb.objects.values_list("data_writes", flat=True).get(pk=job.climb_id)
    if by_others := [path for path in shared if path not in written]:
        caveats.append(f"It may have reused {some(by_others)}, which another run wrote under --data.")
    return caveats


def environment_differences(job: Job) -> list[PackageDifference]:
    """How the Python and packages of a job's latest run differ from those of the main that it was built on."""
    recorded = Run.objects.exclude(environment=None).select_related("environment").only("environment")
    base_id = job.revision.base_id if job.revision else None
    this, main = recorded.filter(job=job).last(), recorded.filter(revision=base_id).last() if base_id else None
    if not (this and main and this.environment and main.environment):
        return []
    old, new = ({**each.packages, "Python": each.python} for each in (main.environment, this.environment))
    return [
        PackageDifference(name, old.get(name), new.get(name))
        for name in sorted({*old, *new})
        if old.get(name) != new.get(name)
    ]


def lasting_files(climb: Climb) -> list[str]:
    """Files through which one run could affect the next.

    These are the files written under `--data`, and any outside the work tree that several recent runs of main wrote.
    """
    recent = climb.main.runs.exclude(ending="").reverse().values_list("outside_writes", flat=True)[:RECENT_RUNS]
    writers = Counter(path for paths in recent for path in paths)
    return [*climb.data_writes, *(path for path, runs in writers.items() if runs > 1)]


def likely_cause_of_drift(climb: Climb) -> str:
    """Why repeats of one commit may have stopped agreeing, and what to do, in a sentence or two."""
    if files := lasting_files(climb):
        return f"Runs write {some(files)}, which later runs may read. Make each run start clean, in its own folder."
    return (
        "A run may be resuming from a checkpoint or a cache that an earlier one left outside its folder, "
        "or the data or the machine has changed."
    )
