"""Runs: one execution of one revision with one seed."""

from pathlib import Path

from django.conf import settings
from django.db import models

from autolab.climbs.models.climbs import Climb, Revision
from autolab.climbs.models.fields import Record, choices
from autolab.climbs.models.jobs import Job
from autolab.climbs.models.nodes import Node
from autolab.climbs.verdicts import short_runs
from autolab.climbs.verdicts.snapshot import Purpose
from autolab.common.protocol import Ending

ENDINGS = choices(Ending)


class Environment(models.Model):
    """A Python version and its installed packages. Most of a climb's runs share a few of these."""

    climb = models.ForeignKey(Climb, models.CASCADE, related_name="environments")
    digest = models.CharField(max_length=64)
    python = models.CharField(max_length=100)
    packages = models.JSONField(default=dict, blank=True, help_text="Each package's version, by its name.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["climb", "digest"], name="an_environment_is_stored_once")]

    def __str__(self) -> str:
        return f"Python {self.python}"


class Run(Record):
    class Status(models.TextChoices):
        READY = "ready"
        RUNNING = "running"
        SUCCEEDED = "succeeded"
        FAILED = "failed"
        CANCELLED = "cancelled"
        STOPPED = "stopped"

    OPEN = (Status.READY, Status.RUNNING)
    MAX_LOSSES = 5
    """A run that is lost with its node this many times is held back, until a person retries or cancels it."""

    climb = models.ForeignKey(Climb, models.CASCADE, related_name="runs")
    job = models.ForeignKey(
        Job, models.CASCADE, null=True, blank=True, related_name="runs", help_text="Unset for a repeat of main."
    )
    revision = models.ForeignKey(Revision, models.CASCADE, related_name="runs")
    purpose = models.CharField(max_length=8, choices=choices(Purpose))
    seed = models.PositiveIntegerField()
    shared_seed = models.PositiveIntegerField(null=True, blank=True, help_text="Another run's seed, used in its place.")
    evaluation = models.CharField("evaluation version", max_length=12)
    priority = models.SmallIntegerField(help_text="Lower goes first.")
    wanted_node = models.CharField(max_length=100, blank=True)
    wanted_class = models.CharField(max_length=200, blank=True)

    status = models.CharField(max_length=16, choices=Status, default=Status.READY)
    attempt = models.PositiveIntegerField(default=0, help_text="Counts claims. A node's writes must name the latest.")
    faults = models.PositiveSmallIntegerField(default=0, help_text="How often a machine failed to execute it.")
    losses = models.PositiveSmallIntegerField(default=0, help_text="The faults in which its node was not heard again.")
    lost_attempt = models.PositiveIntegerField(default=0, help_text="The latest attempt that was counted as a loss.")
    outlasted_s = models.FloatField(default=0, help_text="The longest that it ran before a node was taken from it.")
    failed_on = models.JSONField(default=list, blank=True, help_text="Nodes whose failure at it was not believed.")
    reserved_by = models.ForeignKey(
        Node,
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="+",
        help_text="The node that is freeing GPUs for it.",
    )
    reserved_at = models.DateTimeField(null=True, blank=True)
    node = models.ForeignKey(Node, models.SET_NULL, null=True, blank=True, related_name="runs")
    hardware_class = models.CharField(max_length=200, blank=True)
    claimed_at = models.DateTimeField(null=True, blank=True)
    lease_expires_at = models.DateTimeField(null=True, blank=True)
    started_at = models.DateTimeField(null=True, blank=True)
    finished_at = models.DateTimeField(null=True, blank=True)
    ended_at = models.DateTimeField(null=True, blank=True, help_text="By the server's clock.")
    expired_at = models.DateTimeField(null=True, blank=True, help_text="When its log and artifacts were deleted.")

    ending = models.CharField(max_length=16, choices=ENDINGS, blank=True)
    detail = models.TextField(blank=True, help_text="What went wrong, in the node's words.")
    log_end = models.TextField(  # noqa: DJ001
        null=True, blank=True, help_text="Its last lines, while the node has yet to send the rest of its log and files."
    )
    exit_code = models.IntegerField(null=True, blank=True)
    sandbox = models.CharField(max_length=16, blank=True, help_text="What confined it, if anything.")
    interpreter = models.TextField(blank=True)
    environment = models.ForeignKey(Environment, models.SET_NULL, null=True, blank=True, related_name="runs")
    warnings = models.JSONField(default=list, blank=True, help_text="What the node could not isolate, with the fix.")
    data_writes = models.JSONField(default=list, blank=True, help_text="Files under --data that it wrote.")
    outside_writes = models.JSONField(default=list, blank=True, help_text="Other files that it left outside its tree.")
    links = models.JSONField(default=list, blank=True, help_text="Its pages on the team's own trackers.")
    final_round = models.PositiveIntegerField(default=0, help_text="Set on a check that is a run of the final test.")
    peak_memory_mb = models.FloatField(null=True, blank=True)
    peak_gpu_memory_mb = models.FloatField(null=True, blank=True, help_text="Of all its GPUs together.")
    gpu_utilization = models.FloatField(null=True, blank=True, help_text="The mean, in percent.")
    score = models.FloatField(null=True, blank=True)
    score_line = models.TextField(blank=True)
    resolution = models.FloatField(default=0)
    metrics = models.JSONField(default=dict, blank=True)
    series = models.JSONField(default=dict, blank=True)
    by_step = models.JSONField(null=True, blank=True, help_text="The score by training step.")
    short_gain = models.FloatField(null=True, blank=True, help_text="Of an experiment's short run, over main's.")
    short_step = models.CharField(max_length=8, choices=choices(short_runs.Step), blank=True)
    limited = models.JSONField(default=dict, blank=True)
    unmet = models.JSONField(default=list, blank=True)

    class Meta:
        ordering = ["created_at", "seed"]
        indexes = [
            models.Index(fields=["status", "priority", "created_at"]),
            models.Index(fields=["climb", "status"]),
            models.Index(fields=["climb", "purpose", "ended_at"]),
            models.Index(fields=["node", "status"]),
        ]
        constraints = [
            models.CheckConstraint(
                condition=models.Q(status="succeeded", score__isnull=False)
                | ~models.Q(status="succeeded") & models.Q(score=None),
                name="only_succeeded_runs_have_a_score",
            ),
            models.UniqueConstraint(fields=["climb", "seed"], name="every_run_has_a_fresh_seed"),
        ]

    def __str__(self) -> str:
        return self.short_id

    @property
    def given_seed(self) -> int:
        """Its AUTOLAB_SEED. `seed` also numbers the climb's runs, and so is never shared."""
        return self.shared_seed or self.seed

    @property
    def shown_purpose(self) -> str:
        return "final" if self.final_round else self.purpose

    @property
    def stopped_early(self) -> bool:
        return self.status == self.Status.STOPPED

    @property
    def is_uploading(self) -> bool:
        """Whether it has ended, and its result came ahead of its log or its artifacts."""
        return self.log_end is not None

    @property
    def takes_uploads(self) -> bool:
        return self.status == self.Status.RUNNING or self.is_uploading

    @property
    def log_path(self) -> Path:
        return self.log_path_of(self.climb_id, self.id, self.attempt)

    @staticmethod
    def log_path_of(climb_id: str, run_id: str, attempt: int) -> Path:
        return Path(settings.DATA_DIR, "logs", climb_id, f"{run_id}.{attempt}.log")

    @property
    def duration_s(self) -> float | None:
        return (self.finished_at - self.started_at).total_seconds() if self.started_at and self.finished_at else None

    @property
    def counts(self) -> bool:
        """Whether its score can be used as evidence."""
        return self.score is not None and not self.unmet


class Artifact(Record):
    """A file that a run wrote. It is stored under its id, so `path` never reaches the disk."""

    class Place(models.TextChoices):
        SERVER = "server"
        NODE = "node"
        DROPPED = "dropped"

    run = models.ForeignKey(Run, models.CASCADE, related_name="artifacts")
    attempt = models.PositiveIntegerField(help_text="Its run's.")
    path = models.CharField(max_length=500)
    size_bytes = models.PositiveBigIntegerField()
    is_large = models.BooleanField(default=False, help_text="Whether --keep names it.")
    place = models.CharField(max_length=8, choices=Place, default=Place.SERVER)
    note = models.TextField(blank=True, help_text="Why it was dropped.")

    class Meta:
        ordering = ["path"]
        constraints = [models.UniqueConstraint(fields=["run", "path"], name="one_artifact_at_a_path")]

    def __str__(self) -> str:
        return self.path

    @property
    def whereabouts(self) -> str:
        """Why it cannot be downloaded, or an empty string."""
        if self.place != self.Place.NODE:
            return f"It was not kept. {self.note}" if self.place == self.Place.DROPPED else ""
        node = self.run.node
        offline = "" if node and node.is_online else ", which is offline"
        return f"It is on {node.name if node else 'its node'}{offline}. Main's are sent if the server has room."

    @property
    def file(self) -> Path:
        return Path(settings.DATA_DIR, "artifacts", self.run.climb_id, self.id)
