"""The agent's shell commands."""

from django.db import models

from autolab.climbs.models.climbs import Climb
from autolab.climbs.models.fields import Record, choices
from autolab.climbs.models.nodes import Node
from autolab.climbs.models.steps import Step
from autolab.common.protocol import CommandEnding

ENDINGS = choices(CommandEnding)


class Command(Record):
    """One call of `run_command`. It is given to one node, and runs at most once."""

    class Status(models.TextChoices):
        READY = "ready"
        RUNNING = "running"
        ENDED = "ended"

    OPEN = (Status.READY, Status.RUNNING)

    climb = models.ForeignKey(Climb, models.CASCADE, related_name="commands")
    step = models.ForeignKey(Step, models.CASCADE, related_name="commands")
    node = models.ForeignKey(Node, models.SET_NULL, null=True, blank=True, related_name="commands")
    text = models.TextField()
    tree = models.CharField(max_length=40, help_text="The step's files when it asked.")
    commit = models.CharField(max_length=40, help_text="A commit of that tree, which the node can fetch.")
    prep_command = models.TextField(blank=True, help_text="The prep whose results it uses.")
    timeout_s = models.PositiveIntegerField()
    gpus = models.PositiveSmallIntegerField(default=0)
    keep = models.JSONField(default=list, blank=True, help_text="Globs of the files to bring back.")

    status = models.CharField(max_length=8, choices=Status, default=Status.READY)
    claimed_at = models.DateTimeField(null=True, blank=True)
    overdue_since = models.DateTimeField(null=True, blank=True)
    ended_at = models.DateTimeField(null=True, blank=True)
    ending = models.CharField(max_length=20, choices=ENDINGS, blank=True)
    exit_code = models.IntegerField(null=True, blank=True)
    duration_s = models.FloatField(null=True, blank=True)
    output = models.TextField(blank=True, help_text="Its start and its end.")
    notes = models.JSONField(default=list, blank=True, help_text="What the node adds, such as why it did not start.")
    written = models.JSONField(default=list, blank=True, help_text="Some files that it wrote and `keep` did not name.")
    files = models.JSONField(
        default=dict, blank=True, help_text="Each file sent back, as mode and blob. Null: deleted."
    )
    kept = models.JSONField(default=list, blank=True, help_text="Those of them that the file rules allowed.")

    class Meta:
        ordering = ["created_at"]
        indexes = [models.Index(fields=["status"])]

    def __str__(self) -> str:
        return self.short_id

    @property
    def has_succeeded(self) -> bool:
        return self.ending == CommandEnding.EXITED and self.exit_code == 0

    @property
    def outcome(self) -> str:
        """How it ended, in words."""
        return _OUTCOMES.get(self.ending, "It has not ended yet.").format(
            exit_code=self.exit_code, duration_s=self.duration_s or 0, timeout_s=self.timeout_s
        )


_OUTCOMES: dict[str, str] = {
    CommandEnding.EXITED: "Exit status {exit_code}, after {duration_s:.1f} s.",
    CommandEnding.TIMED_OUT: "It was stopped at its time limit of {timeout_s} s.",
    CommandEnding.OUT_OF_MEMORY: "It was stopped for using too much memory.",
    CommandEnding.TOO_MUCH_OUTPUT: "It was stopped for printing too much.",
    CommandEnding.TOO_MANY_PROCESSES: "It was stopped for starting too many processes.",
    CommandEnding.OUT_OF_DISK: "It was stopped because the node's disk was nearly full.",
    CommandEnding.NOT_STARTED: "It did not run.",
    CommandEnding.LOST: "Its result was lost, so it may or may not have run.",
}
