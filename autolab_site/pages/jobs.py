"""The list of a climb's jobs, and the form that adds one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from django.db.models import Count, Q, QuerySet

from autolab.climbs.core import access
from autolab.climbs.core.api.base import validated
from autolab.climbs.core.totals import job_counts
from autolab.climbs.experiments.actions import queue, submissions
from autolab.climbs.experiments.api import SubmissionSerializer
from autolab.climbs.literature.actions import deep_research
from autolab.climbs.literature.queries.deep_research import why_none_can_start
from autolab.climbs.models import Job, Research, Role
from autolab.site.pages import score_search
from autolab.site.pages.base import ClimbPage

ACTIVE = (Job.Status.RUNNING, Job.Status.ANALYZING, Job.Status.CONFIRMING, Job.Status.RESEARCHING)
ENDED = tuple(status for status in Job.Status if status not in (*ACTIVE, *Job.BACKLOG))
PER_PAGE = 30
MOST_OPEN = 100
MOST_WORDS = 8
SOURCES = {
    "research": ("Deep research", Q(kind=Job.Kind.RESEARCH)),
    "experiment": ("Experiments", Q(kind=Job.Kind.EXPERIMENT)),
    "agent": ("Experiments by the agent", Q(origin=Job.Origin.AGENT)),
    "tuner": ("Experiments by the tuner", Q(origin=Job.Origin.TUNER)),
    "people": ("Experiments by people", Q(origin__in=[Job.Origin.PERSON, *Job.MANUAL_MERGES])),
}


def listed(jobs: QuerySet[Job]) -> QuerySet[Job]:
    """Preload what jobs/row.html shows."""
    jobs = jobs.select_related("author", "taken_by", "research").prefetch_related("research__topics")
    return jobs.defer("instructions", "notes", "explanation", "research__report")


@dataclass(frozen=True)
class Group:
    name: str
    count: int
    jobs: list[Job]

    @property
    def left_out(self) -> int:
        return self.count - len(self.jobs)

    @property
    def with_neighbours(self) -> list[tuple[Job | None, Job, Job | None]]:
        return list(zip([None, *self.jobs], self.jobs, [*self.jobs[1:], None], strict=False))


class Jobs(ClimbPage):
    template, section, parts = "jobs/page.html", "jobs", ["jobs/list.html"]
    sources = {name: label for name, (label, _) in SOURCES.items()}
    statuses = ENDED

    @cached_property
    def _wanted(self) -> Q:
        given = self.request.GET
        wanted = SOURCES[given["kind"]][1] if given.get("kind") in SOURCES else Q()
        if given.get("status") in Job.Status.values:
            wanted &= Q(status=given["status"])
        if given.get("status") == Job.Status.MERGED:
            wanted &= ~Q(origin__in=Job.REMOVALS)
        for word in self.query[:200].split()[:MOST_WORDS]:
            in_text = Q(name__icontains=word) | Q(idea__icontains=word) | Q(result__icontains=word)
            in_text |= score_search.showing(word)
            wanted &= in_text | Q(id__startswith=word.lower()) if len(word) > 3 else in_text
        return wanted

    @property
    def is_filtered(self) -> bool:
        return bool(self._wanted)

    @property
    def number(self) -> int:
        given = self.request.GET.get("page", "")
        return max(1, int(given)) if given.isdecimal() and len(given) < 8 else 1

    def _counts(self) -> Counter[str]:
        if self.is_filtered:
            jobs = self.climb.jobs.filter(self._wanted).order_by()
            return Counter(dict(jobs.values_list("status").annotate(number=Count("*"))))
        counts = Counter[str]()
        for group, number in job_counts(self.climb).items():
            counts[group.status] += number
        return counts

    @cached_property
    def groups(self) -> list[Group]:
        jobs = self.climb.jobs.filter(self._wanted)
        counts = self._counts()
        start, most_open = (self.number - 1) * PER_PAGE, MOST_OPEN if self.number == 1 else 0
        active, queued = jobs.open(*ACTIVE), jobs.open(*Job.BACKLOG).order_by("rank", "created_at")
        ended = jobs.filter(ended_at__isnull=False).order_by("-ended_at")

        def group(name: str, statuses: Sequence[str], shown: QuerySet[Job]) -> Group:
            return Group(name, sum(counts.get(status, 0) for status in statuses), list(shown))

        return [
            group("Active", ACTIVE, listed(active)[:most_open]),
            group("Queued", Job.BACKLOG, listed(queued)[:most_open]),
            group("Completed", ENDED, listed(ended)[start : start + PER_PAGE]),
        ]

    @property
    def is_empty(self) -> bool:
        return not any(group.count for group in self.groups)

    @property
    def has_older(self) -> bool:
        return self.groups[-1].count > self.number * PER_PAGE

    @property
    def _chosen(self) -> Job:
        return access.job_for(self.climb, self.field("job"))

    def do_top(self) -> None:
        queue.move_to_top(self.user, self._chosen)

    def do_move(self) -> str:
        """It goes next to the job that the person saw beside it, whatever has left the queue since."""
        beside = {side: access.job_for(self.climb, job) for side, job in self.typed("before", "after").items()}
        moved = queue.move(self.user, self._chosen, before=beside.get("before"), after=beside.get("after"))
        return f"{self.request.get_full_path()}#job-{moved.id}"

    def do_cancel(self) -> None:
        submissions.cancel(self.user, self._chosen)


class NewJob(ClimbPage):
    template, section = "jobs/new.html", "jobs"
    depths = [(depth.value, depth.label, Research.RESEARCHERS[depth]) for depth in Research.Depth]

    def admit(self) -> None:
        super().admit()
        access.require_role(self.user, self.climb, Role.RESEARCHER)

    @property
    def is_research(self) -> bool:
        return self.request.GET.get("kind") == Job.Kind.RESEARCH

    @cached_property
    def obstacle(self) -> str:
        return why_none_can_start(self.climb)

    def do_experiment(self) -> str:
        given = self.typed("idea", "name", "run", "prep", "node")
        more = {"references": self.field("references").split(), "soft": "soft" in self.request.POST}
        submission = submissions.Submission(**validated(SubmissionSerializer, given | more))
        return submissions.submit(self.user, self.climb, submission).get_absolute_url()

    def do_research(self) -> str:
        given = {"question": ""} | self.typed("question", "context", "depth")
        return deep_research.start(self.user, self.climb, **given).get_absolute_url()
