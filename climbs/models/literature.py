"""Deep research, and the sources that a climb has found."""

from django.db import models
from django.utils import timezone

from autolab.climbs.models.climbs import Climb
from autolab.climbs.models.jobs import Job
from autolab.climbs.models.steps import Step
from autolab.common.figures import count


class Research(models.Model):
    """The extra fields of a deep research job. The Job's `idea` is the question, and its `result` is the summary."""

    class Depth(models.TextChoices):
        QUICK = "quick"
        STANDARD = "standard"
        DEEP = "deep"

    RESEARCHERS: dict[str, int] = {Depth.QUICK: 1, Depth.STANDARD: 3, Depth.DEEP: 5}

    job = models.OneToOneField(Job, models.CASCADE, primary_key=True, related_name="research")
    context = models.TextField(blank=True)
    depth = models.CharField(max_length=16, choices=Depth)
    by_agent = models.BooleanField(default=False, help_text="Whether the agent started it of its own accord.")
    report = models.TextField(blank=True, help_text="Markdown, in which [1] is the first of the job's references.")

    class Meta:
        verbose_name_plural = "research"

    def __str__(self) -> str:
        return str(self.job)

    @property
    def question(self) -> str:
        return self.job.idea

    @property
    def researchers(self) -> int:
        return self.RESEARCHERS[self.depth]

    @property
    def progress(self) -> str:
        """A one-line progress report. It needs no query if `topics` is prefetched."""
        topics = list(self.topics.all())
        if not topics:
            return "" if self.job.has_ended else "Splitting the question among the researchers."
        ended, searches = sum(topic.ended_at is not None for topic in topics), sum(topic.searches for topic in topics)
        read = count(len({url for topic in topics for url in topic.opened}), "source")
        tally = f"{ended} of {count(len(topics), 'researcher')} done, {searches} search{'es' * (searches != 1)}"
        is_writing = ended == len(topics) and not self.job.has_ended
        return f"{'Writing the report. ' * is_writing}{tally}, {read} read."


class Topic(models.Model):
    """One researcher's part of the question, and its progress."""

    research = models.ForeignKey(Research, models.CASCADE, related_name="topics")
    step = models.OneToOneField(Step, models.SET_NULL, null=True, related_name="topic")
    question = models.TextField()
    activity = models.TextField(blank=True, help_text="What its researcher last did.")
    searches = models.PositiveIntegerField(default=0)
    opened = models.JSONField(default=list, blank=True, help_text="The addresses that its researcher read.")
    findings = models.JSONField(default=list, blank=True, help_text="Each is a claim and its checked reference.")
    gaps = models.TextField(blank=True, help_text="What could not be found out, or why the researcher failed.")
    web_problem = models.TextField(blank=True, help_text="Why its latest failed search or read failed.")
    ended_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.question


class Source(models.Model):
    """A paper or page that the agent found or opened on this climb, and so may cite."""

    climb = models.ForeignKey(Climb, models.CASCADE, related_name="found_sources")
    key = models.CharField(max_length=500, help_text="The same for all of its addresses.")
    alias = models.CharField(max_length=500, blank=True, help_text="The key of a preprint's published version.")
    url = models.TextField()
    titles = models.JSONField(default=list, help_text="Its title, and then any others that it goes by.")
    abstract = models.TextField(blank=True)
    passages = models.JSONField(default=list, blank=True, help_text="Its text as it was read, as [spot, text] pairs.")
    is_confirmed = models.BooleanField(default=False, help_text="Whether the title is from the source or its registry.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["climb", "key"], name="one_source_per_key")]

    def __str__(self) -> str:
        return self.title

    @property
    def title(self) -> str:
        return str(self.titles[0]) if self.titles else self.url


class Pace(models.Model):
    """The rate limit of a search service or a site: when it may next be called. All server processes share it."""

    name = models.CharField(primary_key=True, max_length=300)
    free_at = models.DateTimeField(default=timezone.now)
    throttles = models.PositiveSmallIntegerField(default=0, help_text="How often in a row it has turned us away.")
    problem = models.TextField(blank=True, help_text="Why it is being left alone until then.")

    def __str__(self) -> str:
        return self.name


class CachedAnswer(models.Model):
    """A cached response from a search service or a web page."""

    key = models.CharField(primary_key=True, max_length=64)
    value = models.JSONField()
    expires_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return self.key
