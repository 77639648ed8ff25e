"""Finding jobs, and reading their code."""

from collections.abc import Sequence

from django.db.models import OuterRef, Prefetch, QuerySet, Subquery, Sum

from autolab.climbs.git.repository import Draft
from autolab.climbs.models import Climb, Job, ModelCall, Revision, Run, Step
from autolab.climbs.verdicts.snapshot import Purpose
from autolab.common.files import matches


def with_cost(jobs: QuerySet[Job]) -> QuerySet[Job]:
    calls = ModelCall.objects.filter(step__job=OuterRef("pk")).values("step__job")
    return jobs.annotate(cost_usd=Subquery(calls.annotate(total=Sum("cost_usd")).values("total")))


def with_details(jobs: QuerySet[Job]) -> QuerySet[Job]:
    runs = Run.objects.select_related("node", "revision", "climb").defer("series", "by_step")
    postponed = Step.objects.filter(job=OuterRef("pk"), status=Step.Status.WAITING).exclude(problem="")
    jobs = with_cost(jobs).annotate(delay=Subquery(postponed.values("problem")[:1]))
    related = Prefetch("runs", runs), "sources", "research__topics"
    return jobs.select_related("revision__base", "author", "taken_by", "research").prefetch_related(*related)


def earlier_try(climb: Climb, draft: Draft, base: Revision, besides: Job | None = None) -> Job | None:
    """A job that has, or will have, a result for exactly this change to this base."""
    same = climb.runs.filter(
        revision__base=base,
        revision__tree=draft.tree,
        revision__run_command=draft.run_command,
        revision__prep_command=draft.prep_command,
        evaluation__in=[climb.evaluation, climb.short_evaluation],
        status__in=[*Run.OPEN, Run.Status.SUCCEEDED, Run.Status.STOPPED],
    ).exclude(purpose=Purpose.SHORT, job__status__in=[Job.Status.FAILED, Job.Status.CANCELLED])
    return climb.jobs.filter(runs__in=same).exclude(pk=besides.pk if besides else "").first()


def visible_diff(climb: Climb, old: Draft, new: Draft) -> str:
    """A diff to show to a model, with no trace of hidden files."""
    changed = climb.repository.changed_paths(old.tree, new.tree)
    visible = [path for path in changed if not climb.file_rules.is_hidden(path)]
    diff = climb.repository.diff(old.tree, new.tree, "--no-renames", "--", *visible) if visible else ""
    commands = {"run": (old.run_command, new.run_command), "prep": (old.prep_command, new.prep_command)}
    notes = [f"The {name} command changes from `{a}` to `{b}`." for name, (a, b) in commands.items() if a != b]
    return "\n".join([*notes, diff]).strip()


def visible_globs(globs: Sequence[str], climb: Climb) -> list[str]:
    """The globs or paths to show to a model: not those that name hidden files and nothing else."""
    rules = climb.file_rules
    paths = climb.repository.entries(climb.main.tree) if rules.hide and globs else {}

    def is_hidden(glob: str) -> bool:
        covered = [path for path in paths if matches(path, [glob])]
        return all(map(rules.is_hidden, covered or [glob]))

    return [glob for glob in globs if not is_hidden(glob)]


def workable_jobs(climb: Climb) -> QuerySet[Job]:
    """Open jobs, except those that still need coding when the climb has no model and nobody has taken them."""
    jobs, uncoded = climb.jobs.open(), [Job.Status.QUEUED, Job.Status.CODING]
    return jobs if climb.model_name else jobs.exclude(status__in=uncoded, taken_until=None)


def has_screens_ahead(climb: Climb) -> bool:
    return workable_jobs(climb).filter(status__in=[*Job.BACKLOG, Job.Status.RUNNING]).exists()
