"""The state of a climb's open experiments, both as model instances and as the verdict rule's snapshot."""

from autolab.climbs.core import limits
from autolab.climbs.experiments.queries.jobs import has_screens_ahead
from autolab.climbs.experiments.queries.samples import Samples, reading_of
from autolab.climbs.fleet.queries import dispatch, isolation
from autolab.climbs.models import Climb, Job, Revision, Run
from autolab.climbs.verdicts import thresholds
from autolab.climbs.verdicts.snapshot import Confirmation, Experiment, Purpose, Snapshot

NEAR_MISS_MEMORY = 40


class OpenExperiments:
    """`holder` is the job whose confirmation is open. `members` are the experiments that it confirms."""

    def __init__(self, climb: Climb) -> None:
        self.climb = climb
        jobs = Job.objects.select_related("revision", "screen__revision__base")
        jobs = jobs.defer("screen__series", "screen__metrics", "screen__by_step")
        ids = Job.objects.filter(climb=climb).values_list("id", flat=True)
        judged_ids = list(climb.jobs.open(Job.Status.ANALYZING, Job.Status.CONFIRMING).values_list("id", flat=True))
        near_miss_ids = list(ids.filter(combinable=True).order_by("-created_at")[:NEAR_MISS_MEMORY])
        latest_ids = _latest_screened_ids(climb)
        rows = list(jobs.filter(pk__in=judged_ids + near_miss_ids + latest_ids))
        judged = [job for job in rows if job.status in (Job.Status.ANALYZING, Job.Status.CONFIRMING)]
        self.holder = next((job for job in judged if job.holds_main), None)
        self.members = [self.holder] if self.holder and self.holder.screen else []
        if self.holder and self.holder.origin == Job.Origin.COMBINATION:
            self.members = list(jobs.filter(follow_ups=self.holder))
        scored = [job for job in judged if job.screen and job.screen.counts and job not in self.members]
        self.unscreened = [job for job in scored if job.status == Job.Status.ANALYZING and not job.outcome]
        self.waiting = [job for job in scored if job.status == Job.Status.CONFIRMING]
        self.near_misses = [job for job in rows if job.combinable and job not in self.members]
        self.latest_screened = [job for job in rows if job.id in latest_ids and job.screen and job.screen.counts]
        self.manual_merges = [job for job in judged if job.origin in Job.MANUAL_MERGES]
        self.prunes = [job for job in judged if job.origin == Job.Origin.PRUNE]
        self.for_secondary_goals = [job for job in judged if job.origin == Job.Origin.SECONDARY]
        self.jobs = {job.id: job for job in (*self.members, *scored, *self.near_misses)}

        bases = [job.change.base_id for job in (*self.jobs.values(), *self.latest_screened)]
        candidates = [job.revision_id for job in (self.holder, *self.prunes[:1]) if job]
        self.samples = Samples(climb, [*bases, *candidates])

    def snapshot(self) -> Snapshot:
        climb, confirmation = self.climb, None
        if self.holder and self.members:
            confirmation = Confirmation(
                self.samples.with_outdated(self.holder.revision_id), self._experiments(self.members)
            )
        screens = climb.runs.filter(purpose=Purpose.SCREEN, ended_at__gte=climb.main.became_main_at)
        nothing_to_screen = not has_screens_ahead(climb)
        has_run_out = climb.autogen and climb.planner_pause == Climb.Pause.NOTHING_LEFT and not climb.can_tune
        slots = max(1, dispatch.slot_count(climb, climb.reference_class))
        return Snapshot(
            policy=climb.policy,
            main=self.samples.with_outdated(climb.head_id),
            history=self.samples.history(),
            unscreened=self._experiments(self.unscreened),
            waiting=self._experiments(self.waiting),
            near_misses=self._experiments(self.near_misses),
            confirmation=confirmation,
            slots=slots,
            idle_slots=max(0, slots - climb.runs.filter(status__in=Run.OPEN).exclude(purpose=Purpose.CHECK).count()),
            screened_on_main=screens.exclude(score=None).count(),
            closing=nothing_to_screen and (has_run_out or limits.experiments_left(climb) == 0),
            has_spare_slots=nothing_to_screen and not climb.proposes,
            main_is_held=bool(self.manual_merges or self.for_secondary_goals) and confirmation is None,
            drift=self.samples.drift,
            latest_screened=self._experiments(self.latest_screened),
            runs_leave_files=confirmation is not None and bool(isolation.lasting_files(climb)),
        )

    def comparison_base(self, job: Job) -> Revision:
        """The revision that a job's screening run is compared with: usually the main that it was built on."""
        assert job.screen
        main, base, hardware = self.climb.main, job.change.base, job.screen.hardware_class
        # A trial sets every tuned value, so it is the same program on any main that differs only in tuned values.
        if base is None or (job.is_trial and job.change.structure == main.structure):
            return main
        is_broken = self.samples.failures(base.id, hardware) and not self.samples.of(base.id, hardware).readings
        return main if is_broken else base

    def _experiments(self, jobs: list[Job]) -> tuple[Experiment, ...]:
        return tuple(map(self._experiment, jobs))

    def _experiment(self, job: Job) -> Experiment:
        assert job.screen
        base, hardware = self.comparison_base(job), job.screen.hardware_class
        on_reference = hardware == self.climb.reference_class
        return Experiment(
            id=job.id,
            screen=reading_of(job.screen),
            base=self.samples.with_outdated(base.id, hardware),
            base_is_main=on_reference and base.id == self.climb.head_id,
            ran_on_main=on_reference and job.change.base_id == self.climb.head_id,
            is_trial=job.is_trial,
            tries=job.tries,
        )


def _latest_screened_ids(climb: Climb) -> list[str]:
    screens = climb.runs.filter(purpose=Purpose.SCREEN, ended_at__isnull=False, score__isnull=False)
    screens = screens.filter(evaluation=climb.evaluation, hardware_class=climb.reference_class)
    return list(screens.order_by("-ended_at").values_list("job", flat=True)[: thresholds.LATEST_SCREENS])
