"""Steps: durable units of server work."""

from django.db import models
from django.utils import timezone

from autolab.climbs.models.accounts import User
from autolab.climbs.models.chat import Message
from autolab.climbs.models.climbs import Climb
from autolab.climbs.models.jobs import Job


class Step(models.Model):
    class Kind(models.TextChoices):
        ADVANCE = "advance"
        TUNE = "tune"
        PLAN = "plan"
        CODE = "code"
        ANALYZE = "analyze"
        STOP_CHECK = "stop_check"
        SUMMARIZE = "summarize"
        CHAT = "chat"
        LEARN = "learn"
        SPLIT = "split"
        RESEARCH = "research"
        REPORT = "report"
        NOTIFY = "notify"

    class Status(models.TextChoices):
        WAITING = "waiting"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    OPEN = (Status.WAITING, Status.RUNNING)
    THINKING = (Kind.PLAN, Kind.CODE, Kind.ANALYZE, Kind.STOP_CHECK, Kind.SUMMARIZE)
    """The agent's own calls to a model."""
    RESEARCHING = (Kind.SPLIT, Kind.RESEARCH, Kind.REPORT)
    """The steps of a deep research job, in their order."""
    QUICK = (Kind.ADVANCE, Kind.TUNE)
    """These have their own Celery queue, so that waiting for a model or the web never delays a verdict."""
    ROUTINE = (Kind.ADVANCE, Kind.NOTIFY)
    """These take all their input from the database, rerun if scheduled while running, and are deleted when done."""

    climb = models.ForeignKey(Climb, models.CASCADE, related_name="steps", db_index=False)  # See the indexes.
    job = models.ForeignKey(Job, models.CASCADE, null=True, blank=True, related_name="steps")
    message = models.OneToOneField(
        Message, models.CASCADE, null=True, blank=True, help_text="What a chat step answers."
    )
    kind = models.CharField(max_length=16, choices=Kind)
    status = models.CharField(max_length=16, choices=Status, default=Status.WAITING)
    attempt = models.PositiveIntegerField(default=0, help_text="Counts claims. A worker's writes must name the latest.")
    crashes = models.PositiveSmallIntegerField(default=0)
    workers_lost = models.PositiveSmallIntegerField(default=0, help_text="How many died while they held it.")
    again = models.BooleanField(default=False, help_text="It was asked for again while it ran.")
    created_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True, blank=True, help_text="Of its latest attempt.")
    lease_expires_at = models.DateTimeField(null=True, blank=True)
    ended_at = models.DateTimeField(null=True, blank=True)
    problem = models.TextField(blank=True, help_text="Why it waits or failed.")
    transcript = models.JSONField(default=list, blank=True)
    state = models.JSONField(default=dict, blank=True, help_text="What its handler needs in order to resume.")

    class Meta:
        ordering = ["id"]
        indexes = [models.Index(fields=each) for each in (["status", "due_at"], ["climb", "status"], ["climb", "kind"])]
        constraints = [
            models.UniqueConstraint(
                fields=["climb", "kind"],
                condition=models.Q(status__in=["waiting", "running"], job=None, message=None),
                name="one_open_step_of_a_kind_per_climb",
            ),
            models.UniqueConstraint(
                fields=["job", "kind"],
                condition=models.Q(status__in=["waiting", "running"]) & ~models.Q(kind="research"),
                name="one_open_step_of_a_kind_per_job",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.kind} {self.pk}"

    @property
    def private_to(self) -> User | None:
        """The owner of the private thread that it answers, if any."""
        return self.message.thread.owner if self.message else None

    @property
    def awaits_node(self) -> bool:
        """Whether a node is working for it, on a command or with a coding agent."""
        return "command" in self.state or "session" in self.state


class Pulse(models.Model):
    """The latest heartbeat of one server component, such as the sweep. An old one shows that it has been down."""

    name = models.CharField(primary_key=True, max_length=32)
    at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name
