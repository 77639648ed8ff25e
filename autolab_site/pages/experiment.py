"""One experiment: its idea, its result, and everything behind them."""

import hashlib
from functools import cached_property
from typing import Any

from django.core.cache import cache
from django.http import HttpRequest, HttpResponseBase, HttpResponseRedirect

from autolab.climbs.core import access
from autolab.climbs.core.api.base import validated
from autolab.climbs.engine.actions import retries
from autolab.climbs.experiments.actions import manual_merges, pruning, queue, submissions, taking
from autolab.climbs.experiments.api import MoveSerializer
from autolab.climbs.experiments.queries.agent_work import Work, work_on
from autolab.climbs.experiments.queries.backlog import queue_of
from autolab.climbs.experiments.queries.curves import run_of_base
from autolab.climbs.experiments.queries.jobs import with_details
from autolab.climbs.experiments.queries.metrics import metrics_of
from autolab.climbs.experiments.revert_conflicts import RevertConflict, conflict_of
from autolab.climbs.fleet.queries import dispatch, isolation
from autolab.climbs.fleet.queries.obstacles import why_held_back, why_nothing_fits
from autolab.climbs.fleet.queries.runs import artifacts_of, log_tail, why_it_does_not_count
from autolab.climbs.models import Artifact, Job, Run
from autolab.common.figures import count
from autolab.common.packages import PackageDifference
from autolab.site.charts import runs as charts
from autolab.site.pages.base import ClimbPage
from autolab.site.pages.diffs import Diff, read_diff

LOG_CHARACTERS = 20_000
KEEP_DIFF_S = 600
MOST_METRICS = 12
# An experiment that has ended can still be merged, reverted or retried, and its files can arrive or expire.
_AFTER_THE_END_S = {"experiment/heading.html": 3, "experiment/facts.html": 5, "experiment/findings.html": 15}
_MADE_FROM = {
    "combination": "Combines",
    "merge": "Merges",
    "revert": "Reverts",
    "prune": "Tries main without",
    "secondary": "Confirms",
}
_LED_TO = {
    "combination": "Combined in",
    "merge": "Merge asked for in",
    "revert": "Revert asked for in",
    "prune": "Left out in",
    "secondary": "Tested for a secondary goal in",
}


class Experiment(ClimbPage):
    template, section = "experiment/page.html", "jobs"
    parts = [f"experiment/{name}.html" for name in ("heading", "findings", "changes", "work", "log", "facts")]
    most_artifacts = 50

    def admit(self) -> None:
        super().admit()
        _ = self.job

    def get(self, request: HttpRequest, **kwargs: Any) -> HttpResponseBase:
        if self.job.is_research:
            return HttpResponseRedirect(self.job.get_absolute_url())
        return super().get(request, **kwargs)

    def context(self) -> dict[str, Any]:
        return {"job": self.job}

    def refresh_s(self, part: str) -> float:
        if self.job.has_ended and not any(run.status in Run.OPEN for run in self.runs):
            return _AFTER_THE_END_S.get(part, 0)
        return 1 if part == "experiment/log.html" else 2

    @cached_property
    def job(self) -> Job:
        job = access.by_prefix(with_details(self.climb.jobs.all()), self.kwargs["job"], "job", "autolab log")
        job.climb = self.climb
        return job

    @cached_property
    def runs(self) -> list[Run]:
        return list(self.job.runs.all())

    @cached_property
    def run(self) -> Run | None:
        """The run whose log and curves are shown: the one asked for, or else the latest that has begun."""
        begun = [run for run in self.runs if run.attempt]
        asked = [run for run in self.runs if run.id == self.request.GET.get("run")]
        return next(iter(asked or begun[-1:]), None)

    @property
    def run_rows(self) -> list[tuple[Run, str]]:
        """Each run, with the reason why its score does not count, if there is one."""
        return [
            (run, why_it_does_not_count(run, self.climb.metric) if run.ending and not run.counts else "")
            for run in self.runs
        ]

    @property
    def delay(self) -> str:
        if waiting := next((run for run in self.runs if run.status == Run.Status.READY), None):
            online = dispatch.online_attachments(self.climb.id)
            return why_held_back(waiting) or why_nothing_fits(self.climb, dispatch.demand_of(waiting), online)
        return getattr(self.job, "delay", None) or ""

    @cached_property
    def agent_work(self) -> list[Work]:
        return work_on(self.job)

    @property
    def run_time_s(self) -> float:
        return sum(run.duration_s or 0 for run in self.runs)

    @property
    def other_metrics(self) -> list[tuple[str, float]]:
        return list(metrics_of(self.job, self.climb.metric).items())[:MOST_METRICS]

    @property
    def package_differences(self) -> list[PackageDifference]:
        return isolation.environment_differences(self.job)

    @property
    def spread(self) -> charts.Spread | None:
        evidence = self.job.evidence
        return charts.spread(evidence["scores"], evidence["base_scores"]) if evidence else None

    @cached_property
    def curves(self) -> list[charts.Curve]:
        ended = [run for run in self.runs if run.ending]
        if not ended:
            return []
        run = self.run if self.run in ended else ended[-1]
        assert run
        main = run_of_base(run)
        return charts.curves(self.climb.metric, run.series, main.series if main else {})

    @cached_property
    def diff(self) -> Diff | None:
        code = self.job.revision
        if code is None or code.base is None:
            return None
        trees, git = (code.base.tree, code.tree), self.climb.repository
        key = f"diff:{self.climb.id}:{':'.join(trees)}"
        return cache.get_or_set(key, lambda: read_diff(git.diff(*trees, "--no-renames")), KEEP_DIFF_S)

    @cached_property
    def log(self) -> str:
        return log_tail(self.run, LOG_CHARACTERS) if self.run else ""

    @cached_property
    def artifacts(self) -> list[Artifact]:
        return (
            list(artifacts_of(self.job.runs.filter(pk=self.run.pk), wherever=True)[: self.most_artifacts])
            if self.run
            else []
        )

    @cached_property
    def lineage(self) -> list[tuple[str, Job]]:
        job, code = self.job, self.job.revision
        base_id = code.base.job_id if code and code.base else None
        base = self.climb.jobs.filter(pk=base_id).exclude(pk=job.pk).first() if base_id else None
        later = {job.merged_in_id: "Merged in", job.reverted_in_id: "Reverted in"}
        follow_ups = self.climb.jobs.filter(pk__in=[*job.follow_ups.values_list("pk", flat=True), *filter(None, later)])
        contains = "Brings back" if job.origin == Job.Origin.REVERT else "Contains"
        parts = dict.fromkeys(job.contains, contains) | dict.fromkeys(job.removes, "Takes out")
        others = self.climb.jobs.filter(pk__in=parts).exclude(pk__in=[source.id for source in job.sources.all()])
        return [
            *([("Built on", base)] if base else []),
            *((_MADE_FROM.get(job.origin, "Retries"), source) for source in job.sources.all()),
            *((parts[each.id], each) for each in others),
            *((later.get(each.id) or _LED_TO.get(each.origin, "Retried as"), each) for each in follow_ups),
        ]

    @cached_property
    def pending_change(self) -> Job | None:
        """A merge or revert of this job that a person asked for, while it is under way."""
        return self.job.follow_ups.filter(origin__in=Job.MANUAL_MERGES, status__in=Job.OPEN).first()

    @cached_property
    def revert_conflict(self) -> RevertConflict | None:
        if not self.may["revert"]:
            return None
        facts = self.job.id, self.climb.head_id, self.climb.model_name, self.climb.file_rules
        key = f"revert:{hashlib.sha256(repr(facts).encode()).hexdigest()}"
        return cache.get_or_set(key, lambda: conflict_of(self.job), KEEP_DIFF_S)

    @cached_property
    def written_revert(self) -> Job | None:
        """The latest revert of this job that the agent has written."""
        written = self.job.follow_ups.filter(origin=Job.Origin.REVERT).exclude(revision=None)
        return next((job for job in written.reverse() if job.is_agents_revert), None)

    @cached_property
    def place(self) -> dict[str, int]:
        """Where the job is in the queue. Empty if it is not there."""
        ids = list(queue_of(self.climb).values_list("id", flat=True))
        return {"number": ids.index(self.job.id) + 1, "of": len(ids)} if self.job.id in ids else {}

    @property
    def may(self) -> dict[str, bool]:
        """Which actions the person may take on this job now."""
        job, can = self.job, self.can
        is_ordinary = job.origin != Job.Origin.BASELINE and not job.is_agents_revert
        is_settled = job.has_ended and is_ordinary and not self.pending_change
        is_written = job.is_agents_revert and job.revision_id is not None
        needs_mending = job.status == Job.Status.FAILED and (is_ordinary or self.climb.baseline_id is None)
        return {
            "apply": can["admin"] and is_written and all(source.reached_main for source in job.sources.all()),
            "mend": can["research"] and job.revision_id is not None and needs_mending,
            "top": can["research"] and job.status in Job.BACKLOG,
            "give_back": can["research"] and job.is_taken,
            "cancel": can["research"] and not job.has_ended,
            "retry": can["research"] and is_settled and not job.reached_main,
            "merge": can["admin"] and is_settled and job.revision_id is not None and not job.reached_main,
            "prune": can["admin"] and job.shown_only_together,
            "revert": can["admin"] and is_settled and job.reached_main,
        }

    def do_top(self) -> None:
        queue.move_to_top(self.user, self.job)
        self.say("It is first in the queue.")

    def do_move(self) -> None:
        queue.move(self.user, self.job, **validated(MoveSerializer, {"place": self.field("place")}))
        self.say(f"It is number {self.place.get('number', 1)} in the queue.")

    def do_give_back(self) -> None:
        taking.give_back(self.user, self.job)
        self.say("It is back in the queue.")

    def do_cancel(self) -> None:
        submissions.cancel(self.user, self.job)

    def do_retry(self) -> str:
        return retries.retry(self.user, self.job).get_absolute_url()

    def do_merge(self) -> str:
        return manual_merges.request_merge(self.user, self.job).get_absolute_url()

    def do_prune(self) -> None:
        prunes = pruning.request(self.user, self.climb)
        self.say(f"Main will be tried without each of {count(len(prunes), 'doubtful change')}.")

    def do_revert(self) -> str:
        if self.revert_conflict:
            return f"{self.request.path}?revert"
        return manual_merges.request_revert(self.user, self.job).get_absolute_url()

    def do_agent_revert(self) -> str:
        return manual_merges.request_revert(self.user, self.job, by_agent=True).get_absolute_url()
