"""A climb, with its members, revisions and events."""

import hashlib

from django.conf import settings
from django.db import models
from django.utils import timezone

from autolab.climbs.git.repository import Draft, Repository
from autolab.climbs.models.accounts import User
from autolab.climbs.models.fields import DOLLARS, Record, choices
from autolab.climbs.tuning.ranges import Range
from autolab.climbs.verdicts.snapshot import Policy
from autolab.common.direction import Direction
from autolab.common.files import FileRules
from autolab.common.keys import REASONING_EFFORTS
from autolab.scores.conditions import Condition


class Climb(Record):
    class Status(models.TextChoices):
        SETTING_UP = "setting_up"
        ACTIVE = "active"
        STOPPED = "stopped"
        COMPLETED = "completed"

    class Trouble(models.TextChoices):
        BASELINE = "baseline"
        FAILURES = "repeated_failures"
        MODEL = "model"
        MONEY = "money"
        TUNER = "tuner"
        MACHINES = "machines"
        INTERNAL_ERROR = "internal_error"

    class Pause(models.TextChoices):
        WAITING = "waiting"
        NOTHING_LEFT = "nothing_left"

    class Pick(models.TextChoices):
        LAST = "last"
        BEST = "best"

    class StopEarly(models.TextChoices):
        AUTO = "auto"
        ALL = "all"
        OFF = "off"

    owner = models.ForeignKey(User, models.PROTECT, related_name="owned_climbs")
    slug = models.SlugField(max_length=60)
    name = models.CharField(max_length=120)
    objective = models.TextField()
    constraints = models.TextField(blank=True)

    # What defines the score. These and the protected files make the evaluation version.
    metric = models.CharField(max_length=100)
    direction = models.CharField(max_length=8, choices=choices(Direction))
    pick = models.CharField(max_length=4, choices=Pick, default=Pick.LAST)
    metric_regex = models.CharField(max_length=500, blank=True)
    eval_command = models.TextField(blank=True)
    require = models.JSONField(default=list, blank=True)
    protect = models.JSONField(default=list, blank=True)
    gpus = models.PositiveSmallIntegerField(null=True, blank=True, help_text="Unset: one where the node has any.")

    exclude = models.JSONField(default=list, blank=True)
    data = models.JSONField(default=list, blank=True)
    cache = models.JSONField(default=list, blank=True, help_text="Paths that only runs of the same commit share.")
    folders = models.JSONField(default=list, blank=True, help_text="Empty folders that runs get. Git stores none.")
    keep = models.JSONField(default=list, blank=True, help_text="Globs of large outputs to keep for main.")
    hide_metric = models.JSONField(default=list, blank=True, help_text="Metrics whose values no model is shown.")
    also_minimize = models.JSONField(default=list, blank=True)
    also_maximize = models.JSONField(default=list, blank=True)
    final_command = models.TextField(blank=True, help_text="A held-out test, which runs after the run command.")
    edit = models.JSONField(default=list, blank=True)
    hide = models.JSONField(default=list, blank=True)
    timeout_s = models.PositiveIntegerField(null=True, blank=True)
    prep_timeout_s = models.PositiveIntegerField(default=2 * 3600)
    repeats = models.PositiveSmallIntegerField(null=True, blank=True)
    min_gain = models.FloatField(default=0)
    screen_command = models.TextField(blank=True, help_text="A short run. `{run}` stands for the run command.")
    stop_early = models.CharField(max_length=4, choices=StopEarly, default=StopEarly.AUTO)
    autogen = models.BooleanField(default=True)
    tune = models.JSONField(default=list, blank=True)
    internet = models.BooleanField(default=True, help_text="Whether the agent has its web tools.")
    shell = models.BooleanField(default=True, help_text="Whether the agent may run commands on nodes.")
    confine = models.BooleanField(default=False, help_text="Whether its runs need a sandbox.")
    timed = models.BooleanField(
        null=True, blank=True, help_text="Whether the score depends on the machine's speed. Unset: guessed."
    )
    max_experiments = models.PositiveIntegerField(null=True, blank=True)
    max_hours = models.FloatField(null=True, blank=True)
    target = models.FloatField(null=True, blank=True)
    stop_policy = models.TextField(blank=True)
    max_cost_usd = models.DecimalField(**DOLLARS, null=True, blank=True)
    model = models.CharField(max_length=200, blank=True, help_text="Empty: the server's.")
    small_model = models.CharField(max_length=200, blank=True, help_text="For small steps. Empty: the same model.")
    analysis_model = models.CharField(
        max_length=200, blank=True, help_text="For every analysis and the summary. Empty: the same model."
    )
    reasoning_effort = models.CharField(
        max_length=8,
        choices=[(effort, effort) for effort in REASONING_EFFORTS],
        blank=True,
        help_text="Empty: the model's default.",
    )
    max_reply_tokens = models.PositiveIntegerField(
        null=True, blank=True, help_text="The limit of one reply, thinking included. Unset: it suits the model."
    )
    notify_url = models.TextField(blank=True)
    notify_privately = models.BooleanField(default=False, help_text="Whether a site admin set that address.")

    status = models.CharField(max_length=16, choices=Status, default=Status.SETTING_UP)
    trouble = models.CharField(max_length=20, choices=Trouble, blank=True)
    attention = models.TextField(blank=True, help_text="Why the climb needs a person, and the way out.")
    completion = models.TextField(blank=True, help_text="Why the climb completed.")
    started_at = models.DateTimeField(null=True, blank=True)
    resumed_at = models.DateTimeField(null=True, blank=True, help_text="Failures before this are forgiven.")
    stopped_at = models.DateTimeField(null=True, blank=True)

    head = models.ForeignKey(
        "Revision", models.RESTRICT, null=True, related_name="+", verbose_name="main", help_text="Read it as `main`."
    )
    baseline = models.ForeignKey(
        "Revision", models.SET_NULL, null=True, blank=True, related_name="+", help_text="Unset until it has a score."
    )
    evaluation = models.CharField("evaluation version", max_length=12)
    command_changes = models.PositiveIntegerField(
        default=0, help_text="How often a person has changed main's commands. Each time is a new evaluation version."
    )
    upstream = models.CharField(
        max_length=64, blank=True, help_text="The team's commit that main was last synced with."
    )
    first_upstream = models.CharField(max_length=64, blank=True, help_text="The one that the climb started from.")
    without_gains = models.CharField(
        max_length=40, blank=True, help_text="After a sync, a commit with the team's changes and none of the merges."
    )
    reference_class = models.CharField(max_length=200, blank=True)
    run_s = models.FloatField(null=True, blank=True, help_text="How long a run of main, or of a candidate, last took.")
    saved_s = models.FloatField(default=0, help_text="Run time that stops and short runs saved, less what those took.")
    suggested_screen = models.TextField(blank=True, help_text="A short run that the planner proposed to people.")
    needs_replan = models.BooleanField(default=False)
    planner_pause = models.CharField(max_length=16, choices=Pause, blank=True)
    planner_reason = models.TextField(blank=True, help_text="Why the planner paused, in its own words.")
    planner_seen = models.JSONField(default=dict, blank=True, help_text="What the planner knew when it paused.")
    agent_tune = models.JSONField(default=list, blank=True, help_text="Ranges that the planner handed to the tuner.")
    agent_trials_left = models.PositiveIntegerField(default=0)
    alarms = models.JSONField(default=dict, blank=True, help_text="Since when each lasting symptom has been seen.")
    notify_problem = models.TextField(blank=True, help_text="Why the latest notice was not delivered.")
    data_writes = models.JSONField(default=list, blank=True, help_text="Files under --data that runs have written.")
    last_seed = models.PositiveIntegerField(default=0)
    tuned_out = models.CharField(
        max_length=40, blank=True, help_text="The structure for which the tuner has tried every value."
    )

    class Meta:
        ordering = ["created_at"]
        constraints = [models.UniqueConstraint(fields=["owner", "slug"], name="one_slug_per_owner")]

    def __str__(self) -> str:
        return f"{self.owner.username}/{self.slug}"

    @property
    def main(self) -> "Revision":
        """The current main. `head` is null only inside the transaction that creates the climb."""
        assert self.head is not None
        return self.head

    @property
    def run_command(self) -> str:
        return self.main.run_command

    @property
    def prep_command(self) -> str:
        return self.main.prep_command

    @property
    def short_evaluation(self) -> str:
        """Short runs have an evaluation version of their own, so that nothing takes their scores for a revision's."""
        return hashlib.sha256(f"{self.evaluation} {self.screen_command}".encode()).hexdigest()[:12]

    @property
    def why_locked(self) -> str:
        """Why no member can start the climb, and what they can do. Empty unless its owner is locked."""
        if self.owner.is_active:
            return ""
        return (
            f"The climb's owner, {self.owner}, is locked. A site admin can unlock that account, under Users in the "
            "admin. A climb cannot change its owner, so to go on without them, start a new one from this one's files."
        )

    @property
    def is_active(self) -> bool:
        return self.status == self.Status.ACTIVE

    @property
    def model_name(self) -> str:
        """The climb's language model, or else the server's default. Empty if neither is set."""
        return self.model or str(settings.MODEL)

    @property
    def proposes(self) -> bool:
        """Whether the climb generates experiments by itself, with a model or with the tuner."""
        plans = bool(self.model_name) and self.planner_pause != self.Pause.NOTHING_LEFT
        return self.autogen and (plans or self.can_tune)

    @property
    def can_tune(self) -> bool:
        return (
            bool(self.tune or self.agent_tune)
            and self.trouble != self.Trouble.TUNER
            and self.main.structure != self.tuned_out
        )

    @property
    def repository(self) -> Repository:
        return Repository(settings.DATA_DIR / "repositories" / f"{self.id}.git")

    @property
    def file_rules(self) -> FileRules:
        return FileRules(edit=self.edit, protect=self.protect, hide=self.hide, data=[*self.data, *self.cache])

    @property
    def conditions(self) -> list[Condition]:
        return [Condition.parse(text) for text in self.require]

    @property
    def secondary_goals(self) -> dict[str, Direction]:
        lower = dict.fromkeys(self.also_minimize, Direction.MINIMIZE)
        return lower | dict.fromkeys(self.also_maximize, Direction.MAXIMIZE)

    @property
    def final_evaluation(self) -> str:
        """Like short runs, runs of the final test have an evaluation version of their own."""
        return hashlib.sha256(f"final {self.evaluation} {self.final_command}".encode()).hexdigest()[:12]

    @property
    def ranges(self) -> list[Range]:
        """The ranges to tune. If a person and the planner name the same setting, the person's range wins."""
        return list({tuned.key: tuned for tuned in map(Range.parse, [*self.agent_tune, *self.tune])}.values())

    @property
    def policy(self) -> Policy:
        limits = tuple(condition for condition in self.conditions if condition.is_noisy)
        return Policy(Direction(self.direction), self.repeats, self.min_gain, limits)

    def get_absolute_url(self) -> str:
        return f"/climbs/{self}/"


class Role(models.TextChoices):
    """From the fewest rights to the most. Each has the rights of those before it."""

    VIEWER = "viewer"
    RESEARCHER = "researcher"
    ADMIN = "admin"
    OWNER = "owner"

    def and_above(self) -> list["Role"]:
        return list(Role)[list(Role).index(self) :]


class Membership(models.Model):
    climb = models.ForeignKey(Climb, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=16, choices=Role)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(fields=["climb", "user"], name="one_role_per_member"),
            models.UniqueConstraint(fields=["climb"], condition=models.Q(role="owner"), name="one_owner_per_climb"),
        ]

    def __str__(self) -> str:
        return f"{self.user} is {self.role} of {self.climb}"


class Revision(models.Model):
    """A commit with its run and prep commands. Runs execute a revision, and main is one. Its code never changes."""

    climb = models.ForeignKey(Climb, models.CASCADE, related_name="revisions")
    commit = models.CharField(max_length=40, db_index=True)
    tree = models.CharField(max_length=40, db_index=True)
    run_command = models.TextField(blank=True)
    prep_command = models.TextField(blank=True)
    base = models.ForeignKey(
        "self", models.CASCADE, null=True, blank=True, related_name="+", help_text="The main that it changes."
    )
    follows = models.ForeignKey(
        "self",
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="+",
        help_text="The experiment that its workspace was on, whose changes it includes.",
    )
    structure = models.CharField(max_length=40, help_text="Shared by revisions that differ only in tuned values.")
    job = models.ForeignKey("Job", models.CASCADE, null=True, blank=True, related_name="revisions")
    created_at = models.DateTimeField(default=timezone.now)
    became_main_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        indexes = [
            models.Index(
                fields=["climb", "became_main_at"], condition=models.Q(became_main_at__isnull=False), name="mains"
            )
        ]

    def __str__(self) -> str:
        return self.commit[:8]

    @property
    def draft(self) -> Draft:
        return Draft(self.tree, self.run_command, self.prep_command)


class Event(models.Model):
    """An entry in a climb's activity log: a person's action, or something that members should know about."""

    climb = models.ForeignKey(
        Climb, models.CASCADE, null=True, blank=True, related_name="events", help_text="Unset for the server's own."
    )
    actor = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    kind = models.CharField(max_length=32)
    text = models.TextField(blank=True)
    is_unsent = models.BooleanField(default=False, help_text="Whether it has yet to be posted to --notify.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        indexes = [models.Index(fields=["kind", "climb"])]

    def __str__(self) -> str:
        return self.kind
