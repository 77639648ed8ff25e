"""The tools that look up the climb's record: any job, its diff, its log, and memories."""

import math
from dataclasses import dataclass
from typing import Any

from django.db.models import Q
from pydantic import Field

from autolab.climbs.core import access
from autolab.climbs.experiments.queries.jobs import visible_diff
from autolab.climbs.fleet.queries.runs import log_excerpt, why_it_does_not_count
from autolab.climbs.models import Climb, Command, Step
from autolab.common.errors import Refused
from autolab.common.figures import count, figure
from autolab.memory.models import Memory
from autolab.memory.recall import memory_for, recall
from autolab.memory.search import passage
from autolab.research.agent.facts import Facts
from autolab.research.agent.people import in_full, sources_of
from autolab.research.llm.loop import budget_of
from autolab.research.llm.tools import Arguments, Prose, Tool
from autolab.research.prompts import as_data, clip

JOBS_IN_A_PAGE = 30
MEMORIES_IN_A_SEARCH = 10


class FindJobs(Arguments):
    """Search all of the climb's jobs, newest first, including the tuner's and those too old to be listed."""

    words: Prose = ""
    """Only jobs with all of these words in their name, idea, result or status."""
    page: int = Field(default=1, ge=1, le=10_000)


class ShowJob(Arguments):
    """Show one job in full: its idea, result, notes, runs and diff."""

    id: str


class ReadLog(Arguments):
    """Read the log of a job's first run: any lines that sound like trouble, and its end."""

    id: str


class SearchMemory(Arguments):
    """Search all that is remembered, best match first: what people wrote, your notes, research reports, facts."""

    words: Prose = Field(min_length=1, max_length=500)


class ReadMemory(Arguments):
    """Read a memory, a note or a report, with its sources."""

    id: str
    page: int = Field(default=1, ge=1, le=10_000)


@dataclass(frozen=True)
class Lookups:
    step: Step

    @property
    def climb(self) -> Climb:
        return self.step.climb

    @property
    def tools(self) -> list[Tool[Any]]:
        return [
            Tool(FindJobs, self.find_jobs),
            Tool(ShowJob, self.show_job),
            Tool(ReadLog, self.read_log),
            Tool(SearchMemory, self.search_memory),
            Tool(ReadMemory, self.read_memory),
            *Facts(self.step).tools,
        ]

    def find_jobs(self, query: FindJobs) -> str:
        jobs = self.climb.jobs.reverse()
        for word in query.words.split()[:10]:
            jobs = jobs.filter(
                Q(name__icontains=word) | Q(idea__icontains=word) | Q(result__icontains=word) | Q(status=word)
            )
        page = jobs[(query.page - 1) * JOBS_IN_A_PAGE : query.page * JOBS_IN_A_PAGE]
        lines = "\n".join(f"{job.short_id} {job.status_text}: {job.name}. {job.result}"[:400] for job in page)
        return as_data(clip(lines, budget_of(self.step) // 6), f"page {query.page}, of {jobs.count()} jobs in all")

    def show_job(self, which: ShowJob) -> str:
        job = access.job_for(self.climb, which.id)
        facts: dict[str, object] = {
            "Name": job.name,
            "Status": job.shown_status,
            "From": job.author or job.origin,
            "Being coded by": job.taker if job.is_taken else "",
            "Idea": job.idea,
            "Result": job.result,
            "Notes": job.notes,
            "Contains": ", ".join(each[:8] for each in job.contains),
            "Merged in": job.merged_in,
            "Reverted in": job.reverted_in,
        }
        lines = [f"{label}: {value}" for label, value in facts.items() if value]
        lines += sources_of(job.references)
        lines += [f"read_memory has more: {memory.short_id} {memory}" for memory in job.memories.all()[:10]]
        for run in job.runs.exclude(ending=""):
            outcome = f"scored {run.score}." if run.counts else why_it_does_not_count(run, self.climb.metric)
            lines.append(f"A {run.purpose} run of {figure(run.duration_s or 0, 3)} s {outcome}")
        if job.revision and job.change.base:
            lines.append(visible_diff(self.climb, job.change.base.draft, job.change.draft))
        commands = Command.objects.filter(step__job=job, step__kind=Step.Kind.CODE)
        if last := (commands.exclude(kept=[]) if job.revision else commands).last():
            lines.append(f"The coder's {'files came from this command' if last.kept else 'last command'}:\n{last.text}")
        return as_data(clip("\n".join(lines), budget_of(self.step) // 6), f"job {job.short_id}")

    def read_log(self, which: ReadLog) -> str:
        job = access.job_for(self.climb, which.id)
        run = job.screen or job.runs.first()
        if run is None:
            raise Refused(f"{job.short_id} has not run.")
        return as_data(log_excerpt(run, budget_of(self.step) // 10), f"log of {job.short_id}")

    def search_memory(self, query: SearchMemory) -> str:
        found = recall(query.words, self.climb.memories.all())[:MEMORIES_IN_A_SEARCH]
        lines = [f"{m.short_id} {m.title} (from {m.source}): {passage(query.words, m.text, 400)}" for m in found]
        memories = as_data(clip("\n".join(lines), budget_of(self.step) // 6), "best matches") if lines else ""
        return "\n\n".join(filter(None, [Facts(self.step).matching(query.words), memories])) or "Nothing matches."

    def read_memory(self, which: ReadMemory) -> str:
        """Mark the text as untrusted data unless a person wrote it: a report may repeat anything from a web page."""
        memory = memory_for(self.climb, which.id, "search_memory")
        text, size = in_full(memory), budget_of(self.step) // 4
        pages = math.ceil(len(text) / size)
        if which.page > pages:
            raise Refused(f"It has {count(pages, 'page')}.")
        page = text[(which.page - 1) * size : which.page * size]
        label = f"{memory.title} (from {memory.source}), page {which.page} of {pages}"
        return f"{label}\n{page}" if memory.by == Memory.By.PEOPLE else as_data(page, label)
