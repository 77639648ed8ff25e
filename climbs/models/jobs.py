"""Jobs: the list of what a climb has tried and will try."""

from django.db import models

from autolab.climbs.models.accounts import User
from autolab.climbs.models.climbs import Climb, Revision
from autolab.climbs.models.fields import Record, choices
from autolab.climbs.verdicts.decisions import Outcome

UNTOTALLED_JOBS = ~models.Q(status=models.F("totalled_status"))


class Jobs(models.QuerySet["Job"]):
    def open(self, *statuses: str) -> "Jobs":
        """The jobs with one of these statuses, by default those in `Job.OPEN`.

        `ended_at=None` is redundant, but it lets SQLite use an index instead of reading the climb's whole history.
        """
        return self.filter(ended_at=None, status__in=statuses or Job.OPEN)

    def taken(self) -> "Jobs":
        """The ideas that outside agents are coding."""
        return self.open(Job.Status.CODING).filter(taken_until__isnull=False)


class Job(Record):
    class Kind(models.TextChoices):
        EXPERIMENT = "experiment"
        RESEARCH = "research"

    class Origin(models.TextChoices):
        BASELINE = "baseline"
        PERSON = "person"
        AGENT = "agent"
        TUNER = "tuner"
        COMBINATION = "combination"
        MERGE = "merge"
        REVERT = "revert"
        PRUNE = "prune"
        SECONDARY = "secondary"
        RESEARCH = "research"

    class Status(models.TextChoices):
        QUEUED = "queued"
        CODING = "coding"
        READY = "ready"
        RUNNING = "running"
        ANALYZING = "analyzing"
        CONFIRMING = "confirming"
        RESEARCHING = "researching"
        MERGED = "merged"
        DISCARDED = "discarded"
        INCONCLUSIVE = "inconclusive"
        COMPLETED = "completed"
        FAILED = "failed"
        CANCELLED = "cancelled"

    class Review(models.TextChoices):
        PASSED = "passed"
        VETOED = "vetoed"
        UNREVIEWED = "unreviewed"

    BACKLOG = (Status.QUEUED, Status.CODING, Status.READY)
    OPEN = (*BACKLOG, Status.RUNNING, Status.ANALYZING, Status.CONFIRMING)
    """The statuses of an experiment that has not ended. Deep research takes no slot, and is not among them."""
    PROPOSED = (Origin.PERSON, Origin.AGENT, Origin.TUNER)
    """The origins of new ideas. They count towards a climb's experiment limit."""
    MANUAL_MERGES = (Origin.MERGE, Origin.REVERT)
    """The origins of jobs that merge because a person asked for it, whatever their score."""
    REMOVALS = (Origin.REVERT, Origin.PRUNE)
    RANK_OF_PEOPLE = -(10**9)
    """The queue rank of jobs that people submit, which puts them ahead of generated ones."""

    climb = models.ForeignKey(Climb, models.CASCADE, related_name="jobs")
    kind = models.CharField(max_length=16, choices=Kind, default=Kind.EXPERIMENT)
    origin = models.CharField(max_length=16, choices=Origin)
    author = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    status = models.CharField(max_length=16, choices=Status, default=Status.QUEUED)
    rank = models.BigIntegerField(default=0, help_text="Lower goes first in the queue, and then older.")
    ended_at = models.DateTimeField(null=True, blank=True)

    name = models.CharField(max_length=120, blank=True)
    idea = models.TextField(blank=True)
    instructions = models.TextField(blank=True, help_text="What the coder is told besides the idea.")
    references = models.JSONField(default=list, blank=True)
    locked = models.JSONField(default=list, blank=True, help_text="The fields that the agent may not change.")
    run_command = models.TextField(blank=True, help_text="Empty: main's.")
    prep_command = models.TextField(blank=True, help_text="Empty: main's.")
    node = models.CharField(max_length=100, blank=True, help_text="A node's name or label.")
    values = models.JSONField(default=dict, blank=True, help_text="What a tuner trial sets.")

    taken_by = models.ForeignKey(
        User, models.SET_NULL, null=True, blank=True, related_name="+", help_text="Who has it, or handed in its code."
    )
    taken_with = models.CharField(max_length=60, blank=True, help_text="The name that their agent gave.")
    taken_until = models.DateTimeField(null=True, blank=True, help_text="When the lease expires, while it is taken.")
    takes = models.PositiveIntegerField(default=0, help_text="Counts takes. A taker's writes must name the latest.")

    revision = models.ForeignKey(Revision, models.RESTRICT, null=True, blank=True, related_name="+")
    screen = models.ForeignKey(
        "Run", models.SET_NULL, null=True, blank=True, related_name="+", help_text="The first run of its latest code."
    )
    codings = models.PositiveSmallIntegerField(default=0, help_text="How often it was sent back to be coded again.")
    recoding_reason = models.TextField(blank=True, help_text="Why it is being coded again, while it is.")
    recoding_details = models.TextField(blank=True, help_text="The log or the diffs that the coder needs for that.")
    outcome = models.CharField(max_length=16, choices=choices(Outcome), blank=True, help_text="What screening showed.")
    review = models.CharField(max_length=16, choices=Review, blank=True)
    holds_main = models.BooleanField(default=False, help_text="Whether it is the open confirmation.")
    tries = models.PositiveSmallIntegerField(default=0, help_text="Failed confirmations that it was part of.")
    combinable = models.BooleanField(default=False)
    may_gain_otherwise = models.BooleanField(default=False, help_text="Its secondary goals have yet to be looked at.")
    only_together = models.BooleanField(default=False, help_text="It merged in a combination, and is unproven alone.")
    sources = models.ManyToManyField(
        "self",
        symmetrical=False,
        blank=True,
        related_name="follow_ups",
        help_text="What it combines, retries or reverts.",
    )
    contains = models.JSONField(default=list, blank=True, help_text="The other jobs whose changes are in its code.")
    removes = models.JSONField(default=list, blank=True, help_text="The jobs whose changes its code takes out of main.")
    rivals = models.JSONField(default=list, blank=True, help_text="The merges that its confirmation would replace.")
    # These two are denormalized from main's history whenever main moves, so that job lists need not replay it.
    merged_in = models.ForeignKey(
        "self", models.SET_NULL, null=True, blank=True, related_name="+", help_text="The job that took it to main."
    )
    reverted_in = models.ForeignKey("self", models.SET_NULL, null=True, blank=True, related_name="+")

    score = models.FloatField(null=True, blank=True)
    evidence = models.JSONField(null=True, blank=True)
    result = models.TextField(blank=True)
    explanation = models.TextField(blank=True, help_text="The model's part of the result.")
    notes = models.TextField(blank=True, help_text="The model's technical notes, for planning.")
    totalled_status = models.CharField(max_length=16, blank=True, help_text="The status that the totals count it as.")

    objects = Jobs.as_manager()

    class Meta:
        ordering = ["created_at", "id"]
        indexes = [
            models.Index(fields=["climb", "status", "kind", "origin"]),
            models.Index(fields=["climb", "created_at", "id"]),
            models.Index(fields=["climb", "status", "created_at", "id"]),
            models.Index(fields=["climb", "ended_at", "created_at", "id", "status", "kind", "origin"]),
            *(
                models.Index(fields=["climb", "created_at", "id"], condition=few, name=f"jobs_that_are_{name}")
                for name, few in {
                    "combinable": models.Q(combinable=True),
                    "unsorted": models.Q(may_gain_otherwise=True),
                    "merged_in": models.Q(merged_in__isnull=False),
                    "reverted": models.Q(reverted_in__isnull=False),
                    "taken": models.Q(taken_until__isnull=False),
                }.items()
            ),
            *(
                models.Index(fields=["climb", "status", "kind", "origin"], condition=few, name=f"{name}_jobs")
                for name, few in {"untotalled": UNTOTALLED_JOBS, "uncoded": models.Q(revision=None)}.items()
            ),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["climb"], condition=models.Q(holds_main=True), name="one_open_confirmation_per_climb"
            ),
            models.UniqueConstraint(
                fields=["climb"],
                condition=models.Q(origin="baseline", ended_at=None),
                name="one_open_baseline_per_climb",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.short_id} {self.name}"

    def get_absolute_url(self) -> str:
        return f"{self.climb.get_absolute_url()}{'research' if self.is_research else 'jobs'}/{self.id}/"

    @property
    def code(self) -> Revision:
        """The revision of a job that is past coding."""
        assert self.revision is not None
        return self.revision

    @property
    def change(self) -> Revision:
        """The job's revision as it was written and first run, before any rebase onto a newer main."""
        return self.screen.revision if self.screen else self.code

    @property
    def has_ended(self) -> bool:
        return self.status not in (*self.OPEN, self.Status.RESEARCHING)

    @property
    def is_taken(self) -> bool:
        return self.taken_until is not None and not self.has_ended

    @property
    def was_handed_in(self) -> bool:
        return self.taken_by_id is not None and self.taken_until is None

    @property
    def taker(self) -> str:
        person = self.taken_by.username if self.taken_by else "a former member"
        return f"{person} ({self.taken_with})" if self.taken_with else person

    @property
    def is_research(self) -> bool:
        return self.kind == self.Kind.RESEARCH

    @property
    def source_count(self) -> int:
        """The number of distinct sources. A report can cite several passages of one."""
        return len({reference["url"] for reference in self.references})

    @property
    def reached_main(self) -> bool:
        """Whether main currently contains this job's change."""
        if self.origin == self.Origin.BASELINE and self.merged_in_id is None:
            # A baseline job's own revision becomes main at its first score, whatever happens to the job afterwards.
            was_merged = bool(self.revision and self.revision.job_id == self.id and self.revision.became_main_at)
        else:
            was_merged = self.status == self.Status.MERGED or self.merged_in_id is not None
        return was_merged and self.reverted_in_id is None

    @property
    def shown_status(self) -> str:
        """The status to display. A successful revert is stored as merged, since it moved main, but shows as applied."""
        return "applied" if self.origin in self.REMOVALS and self.status == self.Status.MERGED else self.status

    @property
    def shown_only_together(self) -> bool:
        return self.only_together and self.reached_main

    @property
    def status_text(self) -> str:
        """The status with any later merge or revert, such as "merged, then reverted in 1a2b3c4d"."""
        if self.reverted_in_id:
            return f"{self.shown_status}, then reverted in {self.reverted_in_id[:8]}"
        if self.merged_in_id:
            again = " again" if self.status == self.Status.MERGED else ""
            return f"{self.shown_status}, then merged{again} in {self.merged_in_id[:8]}"
        return self.shown_status

    @property
    def is_trial(self) -> bool:
        return bool(self.values)

    @property
    def is_agents_revert(self) -> bool:
        """Whether the agent writes it, since it conflicts. It never moves main itself: a person has to merge it."""
        return self.origin == self.Origin.REVERT and bool(self.instructions)
