"""A deep research job's page, and References."""

from functools import cached_property
from typing import Any

from django.core.paginator import Page, Paginator

from autolab.climbs.core import access
from autolab.climbs.engine.actions import retries
from autolab.climbs.experiments.actions import submissions
from autolab.climbs.experiments.queries.jobs import with_details
from autolab.climbs.literature.queries.deep_research import research_jobs
from autolab.climbs.models import Job
from autolab.memory.models import Memory
from autolab.memory.sources import CitedSource, cited_sources
from autolab.site.pages.base import ClimbPage

PER_PAGE = 50


class ResearchJob(ClimbPage):
    template, section, parts = "research/job.html", "jobs", ["research/state.html"]

    @cached_property
    def job(self) -> Job:
        jobs = with_details(research_jobs(self.climb))
        return access.by_prefix(jobs, self.kwargs["research"], "deep research job", "autolab research list")

    def context(self) -> dict[str, Any]:
        job = self.job
        return {
            "job": job,
            "research": job.research,
            "topics": job.research.topics.all(),
            "done": sum(topic.ended_at is not None for topic in job.research.topics.all()),
            "took_s": (job.ended_at - job.created_at).total_seconds() if job.ended_at else None,
            "saved": self.climb.memories.filter(jobs=job, by=Memory.By.RESEARCH).only("climb").first(),
        }

    def refresh_s(self, part: str) -> float:
        return 0 if self.job.has_ended else 2

    def do_stop(self) -> None:
        submissions.cancel(self.user, self.job)

    def do_retry(self) -> str:
        return retries.retry(self.user, self.job).get_absolute_url()


class References(ClimbPage):
    template, section, parts = "research/references.html", "references", ["research/sources.html"]

    @cached_property
    def sources(self) -> Page[CitedSource]:
        return Paginator(cited_sources(self.climb, self.query), PER_PAGE).get_page(self.request.GET.get("page"))

    def refresh_s(self, part: str) -> float:
        return 10
