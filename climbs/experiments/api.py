"""The jobs API: list, read, submit, cancel, merge, revert, prune and reorder."""

from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from autolab.climbs.core import access
from autolab.climbs.core.api.base import ClimbView, Dollars, PageSerializer, Shape, command_field, page_of, validated
from autolab.climbs.experiments.actions import manual_merges, pruning, queue, submissions
from autolab.climbs.experiments.contents import as_written
from autolab.climbs.experiments.queries.agent_work import work_on
from autolab.climbs.experiments.queries.backlog import queue_of
from autolab.climbs.experiments.queries.curves import curves_of
from autolab.climbs.experiments.queries.jobs import visible_diff, with_details
from autolab.climbs.experiments.queries.metrics import metrics_of
from autolab.climbs.experiments.revert_conflicts import RevertConflict, conflict_of
from autolab.climbs.fleet.api.agent_sessions import TranscriptEntrySerializer
from autolab.climbs.fleet.api.artifacts import ArtifactSerializer
from autolab.climbs.fleet.api.runs import RunSerializer
from autolab.climbs.fleet.queries.isolation import environment_differences
from autolab.climbs.fleet.queries.runs import artifacts_of
from autolab.climbs.models import Artifact, Command, Job, Research, Run, Topic
from autolab.common.errors import Refused

MAX_DIFF_CHARACTERS = 5_000_000


class ReferenceSerializer(Shape):
    url = serializers.CharField()
    title = serializers.CharField()
    quote = serializers.CharField(required=False, help_text="The agent's quote, checked against the source.")
    spot = serializers.CharField(required=False, help_text="The page or section of the quote.")


class TopicSerializer(serializers.ModelSerializer[Topic]):
    opened = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = Topic
        fields = ["question", "activity", "searches", "opened", "gaps", "ended_at"]


class ResearchSerializer(serializers.ModelSerializer[Research]):
    topics = TopicSerializer(many=True)

    class Meta:
        model = Research
        fields = ["question", "context", "depth", "researchers", "by_agent", "progress", "topics", "report"]


class EvidenceSerializer(Shape):
    metric = serializers.CharField()
    evaluation = serializers.CharField()
    scores = serializers.ListField(child=serializers.FloatField())
    base_scores = serializers.ListField(child=serializers.FloatField())
    gain = serializers.FloatField(help_text="Positive is better, whatever the direction.")
    interval = serializers.ListField(
        child=serializers.FloatField(), allow_null=True, help_text="The gain's 90% interval."
    )
    noise = serializers.FloatField(allow_null=True)
    one_seed_only = serializers.BooleanField()
    remark = serializers.CharField()


class TakerSerializer(Shape):
    by = serializers.CharField(source="taken_by.username", allow_null=True)
    agent = serializers.CharField(source="taken_with", help_text="The name that the person's agent gave.")
    take = serializers.IntegerField(source="takes", help_text="Which take of the idea this is.")
    until = serializers.DateTimeField(source="taken_until", allow_null=True, help_text="Null once it is handed in.")


class JobSerializer(serializers.ModelSerializer[Job]):
    author = serializers.CharField(source="author.username", allow_null=True)
    commit = serializers.CharField(source="revision.commit", allow_null=True)
    base = serializers.CharField(source="revision.base.commit", allow_null=True)
    run = serializers.CharField(source="revision.run_command", allow_null=True)
    prep = serializers.CharField(source="revision.prep_command", allow_null=True)
    locked = serializers.ListField(child=serializers.CharField())
    references = ReferenceSerializer(many=True)
    evidence = EvidenceSerializer(allow_null=True)
    made_from = serializers.SlugRelatedField[Job](
        "id",
        source="sources",
        many=True,
        read_only=True,
        help_text="The jobs that it combines, retries, merges by hand or reverts.",
    )
    contains = serializers.ListField(child=serializers.CharField(), help_text="The jobs whose changes are in its code.")
    removes = serializers.ListField(child=serializers.CharField(), help_text="The jobs whose changes it takes out.")
    in_main = serializers.BooleanField(source="reached_main", help_text="Whether its change is in main now.")
    shown_only_together = serializers.BooleanField(
        help_text="Whether it is in main through a combination, and has not been shown to be needed."
    )
    runs = RunSerializer(many=True)
    cost_usd = Dollars(allow_null=True, help_text="The cost of its model calls.")
    delay = serializers.CharField(allow_null=True, help_text="Why one of its steps is postponed.")
    research = ResearchSerializer(allow_null=True)
    taken = serializers.SerializerMethodField(help_text="The outside agent that is writing its code, or wrote it.")

    class Meta:
        model = Job
        fields = [
            *("id", "kind", "origin", "author", "status", "name", "idea", "result", "score", "references"),
            *("commit", "base", "run", "prep", "node", "values", "locked", "evidence", "review", "made_from"),
            *("contains", "removes", "in_main", "merged_in", "reverted_in", "shown_only_together"),
            *("runs", "cost_usd", "delay", "research", "taken", "created_at", "ended_at"),
        ]

    @extend_schema_field(TakerSerializer(allow_null=True))
    def get_taken(self, job: Job) -> object:
        return TakerSerializer(job).data if job.is_taken or job.was_handed_in else None


class PackageDifferenceSerializer(Shape):
    name = serializers.CharField(help_text="A package, or Python itself.")
    main = serializers.CharField(allow_null=True, help_text="Its version in main's runs. Null: not installed.")
    this = serializers.CharField(allow_null=True)


class CommandSerializer(serializers.ModelSerializer[Command]):
    node = serializers.CharField(source="node.name", allow_null=True)
    outcome = serializers.CharField(help_text="How it ended, in words.")
    notes = serializers.ListField(child=serializers.CharField())
    kept = serializers.ListField(child=serializers.CharField(), help_text="Its files that joined the experiment.")

    class Meta:
        model = Command
        fields = [
            "id",
            "text",
            "node",
            "gpus",
            "ending",
            "exit_code",
            "duration_s",
            "outcome",
            "output",
            "notes",
            "kept",
        ]


class AgentSessionSerializer(Shape):
    agent = serializers.CharField()
    node = serializers.CharField(source="node.name", allow_null=True)
    ending = serializers.CharField(help_text="Empty while it is at work.")
    outcome = serializers.CharField(help_text="How it ended, in words.")
    transcript = TranscriptEntrySerializer(many=True)


class WorkSerializer(Shape):
    title = serializers.CharField()
    kind = serializers.CharField(source="step.kind")
    status = serializers.CharField(source="step.status")
    reason = serializers.CharField(help_text="Why the code was written again.")
    problem = serializers.CharField(source="step.problem", help_text="Why the step waits or failed.")
    turns = serializers.IntegerField()
    input_tokens = serializers.IntegerField()
    output_tokens = serializers.IntegerField()
    cost_usd = Dollars(allow_null=True)
    commands = CommandSerializer(many=True)
    sessions = AgentSessionSerializer(many=True, help_text="If the model is a coding agent.")


class JobDetailSerializer(JobSerializer):
    steps = serializers.SerializerMethodField(help_text="What the agent did for it, in order.")
    packages = serializers.SerializerMethodField(help_text="Packages that differ between its latest run and its base.")
    metrics = serializers.SerializerMethodField(help_text="Its other metrics, averaged over its runs.")
    absent_files = serializers.SerializerMethodField(help_text="Outputs that are still on a node, or were not kept.")

    class Meta(JobSerializer.Meta):
        fields = [*JobSerializer.Meta.fields, "packages", "steps", "metrics", "absent_files"]

    def get_metrics(self, job: Job) -> dict[str, float]:
        return metrics_of(job, job.climb.metric)

    @extend_schema_field(ArtifactSerializer(many=True))
    def get_absent_files(self, job: Job) -> object:
        absent = artifacts_of(Run.objects.filter(job=job), wherever=True).exclude(place=Artifact.Place.SERVER)
        return ArtifactSerializer(absent, many=True).data

    @extend_schema_field(WorkSerializer(many=True))
    def get_steps(self, job: Job) -> object:
        return WorkSerializer(work_on(job), many=True).data

    @extend_schema_field(PackageDifferenceSerializer(many=True))
    def get_packages(self, job: Job) -> list[dict[str, str | None]]:
        return [difference._asdict() for difference in environment_differences(job)]


class SubmissionSerializer(Shape):
    idea = serializers.CharField(required=False, allow_blank=True, max_length=20_000)
    name = serializers.CharField(required=False, allow_blank=True, max_length=120)
    run = command_field("run_command")
    prep = command_field("prep_command")
    node = serializers.CharField(required=False, allow_blank=True, max_length=100)
    references = serializers.ListField(child=serializers.CharField(max_length=2000), required=False, max_length=20)
    soft = serializers.BooleanField(default=False, help_text="Let the agent change the fields that are given.")
    upload = serializers.CharField(required=False, help_text="An uploaded bundle's id. Omit it to queue an idea.")
    edited_from = serializers.CharField(source="parent", required=False, help_text="The upload's parent commit.")
    alone = serializers.BooleanField(default=False, help_text="Leave out earlier experiments that are not in main.")


class PreviewSerializer(Shape):
    upload = serializers.CharField(help_text="The id of an uploaded bundle. It can be used only once.")
    edited_from = serializers.CharField(source="parent", help_text="The upload's parent commit.")


class DiffSerializer(Shape):
    diff = serializers.CharField()
    stat = serializers.CharField()
    files = serializers.ListField(child=serializers.CharField())


class DiffQuerySerializer(Shape):
    for_model = serializers.BooleanField(default=False, help_text="Leave out the files that --hide names.")


class CurvesSerializer(Shape):
    run = serializers.CharField(source="run.id", allow_null=True, help_text="Null until a run has ended.")
    this = serializers.JSONField(source="run.series", default=dict, help_text="By metric: [step or position, value].")
    main_run = serializers.CharField(source="main_run.id", allow_null=True)
    main = serializers.JSONField(source="main_run.series", default=dict, help_text="Of the main it was built on.")


class MoveSerializer(Shape):
    place = serializers.IntegerField(required=False, min_value=1, help_text="From 1. Past the end is the last place.")
    before = serializers.CharField(required=False, help_text="The id of the job that it goes just ahead of.")
    after = serializers.CharField(required=False, help_text="The id of the job that it goes just behind.")

    def validate(self, where: dict[str, object]) -> dict[str, object]:
        if len(where) != 1:
            raise Refused("Give exactly one of a place, a job to go before, and a job to go after.")
        return where


class RevertSerializer(Shape):
    by_agent = serializers.BooleanField(
        default=False, help_text="If it conflicts, the agent writes it. Only a `merge` of the new job then applies it."
    )


class RevertConflictSerializer(Shape):
    conflicts = serializers.ListField(source="paths", child=serializers.CharField(), help_text="Empty if none.")
    later_jobs = serializers.SerializerMethodField(help_text="The jobs that have changed those files in main since.")
    obstacle = serializers.CharField(help_text="Why the agent cannot write the revert. Empty if it can.")

    def get_later_jobs(self, conflict: RevertConflict) -> list[str]:
        return [job.id for job in conflict.later_jobs]


class JobView(ClimbView):
    @property
    def job(self) -> Job:
        return access.job_for(self.climb, self.kwargs["job"])

    def reply(self, job: Job, status: int = 200) -> Response:
        return Response(JobDetailSerializer(with_details(self.climb.jobs.all()).get(pk=job.pk)).data, status=status)


class Jobs(JobView):
    @extend_schema(operation_id="climbs_jobs_list", parameters=[PageSerializer], responses=JobSerializer(many=True))
    def get(self, request: Request, **_: str) -> Response:
        """Newest first."""
        jobs = page_of(with_details(self.climb.jobs.all()).reverse(), request)
        return Response(JobSerializer(jobs, many=True).data)

    @extend_schema(request=SubmissionSerializer, responses={201: JobDetailSerializer})
    def post(self, request: Request, **_: str) -> Response:
        """In the reply, `commit` is the code as it was sent, on the main that it was edited from."""
        submission = submissions.Submission(**validated(SubmissionSerializer, request.data))
        job = submissions.submit(self.user, self.climb, submission)
        reply = self.reply(job, 201)
        # The workspace records this commit as its parent. If it were the rebased one, the workspace would lack the
        # newer main's changes, and its next upload would seem to delete them.
        if job.revision and (sent := as_written(job)).base:
            reply.data |= {"commit": sent.commit, "base": sent.base.commit}
        return reply


class Preview(JobView):
    @extend_schema(request=PreviewSerializer, responses=JobSerializer(many=True))
    def post(self, request: Request, **_: str) -> Response:
        """List the unmerged experiments whose changes are included in an upload. Nothing is queued."""
        found = submissions.preview(self.user, self.climb, **validated(PreviewSerializer, request.data))
        jobs = with_details(self.climb.jobs.filter(pk__in=[job.id for job in found]))
        return Response(JobSerializer(jobs, many=True).data)


class JobDetail(JobView):
    @extend_schema(responses=JobDetailSerializer)
    def get(self, request: Request, **_: str) -> Response:
        return self.reply(self.job)


class JobDiff(JobView):
    @extend_schema(parameters=[DiffQuerySerializer], responses=DiffSerializer)
    def get(self, request: Request, **_: str) -> Response:
        job, repository = self.job, self.climb.repository
        if job.revision is None:
            raise Refused(f"{job.short_id} has no code: it is {job.status}.")
        base = job.code.base or job.code
        trees = base.tree, job.code.tree
        files = repository.changed_paths(*trees)
        if validated(DiffQuerySerializer, request.query_params)["for_model"]:
            files = [path for path in files if not self.climb.file_rules.is_hidden(path)]
            diff = visible_diff(self.climb, base.draft, job.code.draft)
            stat = repository.diff(*trees, "--stat", "--no-renames", "--", *files) if files else ""
        else:
            diff, stat = repository.diff(*trees), repository.diff(*trees, "--stat")
        if len(diff) > MAX_DIFF_CHARACTERS:
            diff = f"{diff[:MAX_DIFF_CHARACTERS]}\n[The rest is too long to show. Use `autolab checkout`.]\n"
        return Response({"diff": diff, "stat": stat, "files": files})


class JobCurves(JobView):
    @extend_schema(responses=CurvesSerializer)
    def get(self, request: Request, **_: str) -> Response:
        return Response(CurvesSerializer(curves_of(self.job)).data)


class Cancel(JobView):
    @extend_schema(request=None, responses=JobDetailSerializer)
    def post(self, request: Request, **_: str) -> Response:
        return self.reply(submissions.cancel(self.user, self.job))


class Merge(JobView):
    @extend_schema(request=None, responses={201: JobDetailSerializer})
    def post(self, request: Request, **_: str) -> Response:
        return self.reply(manual_merges.request_merge(self.user, self.job), 201)


class Revert(JobView):
    @extend_schema(responses=RevertConflictSerializer)
    def get(self, request: Request, **_: str) -> Response:
        """Whether reverting the job would conflict with later changes. Nothing is queued."""
        return Response(RevertConflictSerializer(conflict_of(self.job) or RevertConflict([], [], "")).data)

    @extend_schema(request=RevertSerializer, responses={201: JobDetailSerializer})
    def post(self, request: Request, **_: str) -> Response:
        options = validated(RevertSerializer, request.data)
        return self.reply(manual_merges.request_revert(self.user, self.job, **options), 201)


class Prune(ClimbView):
    @extend_schema(request=None, responses=JobSerializer(many=True))
    def post(self, request: Request, **_: str) -> Response:
        """Try main without each change that was shown to help only together with others. Returns a job for each."""
        ids = [job.id for job in pruning.request(self.user, self.climb)]
        return Response(JobSerializer(with_details(self.climb.jobs.filter(pk__in=ids)), many=True).data)


class Queue(JobView):
    @extend_schema(responses=JobSerializer(many=True))
    def get(self, request: Request, **_: str) -> Response:
        """The jobs that have yet to run, in queue order."""
        return Response(JobSerializer(with_details(queue_of(self.climb)), many=True).data)


class Top(JobView):
    @extend_schema(request=None, responses=JobDetailSerializer)
    def post(self, request: Request, **_: str) -> Response:
        return self.reply(queue.move_to_top(self.user, self.job))


class Move(JobView):
    @extend_schema(request=MoveSerializer, responses=JobSerializer(many=True))
    def post(self, request: Request, **_: str) -> Response:
        """Move a job within the queue. Returns the queue."""
        where = validated(MoveSerializer, request.data)
        neighbours = {side: access.job_for(self.climb, where[side]) for side in ("before", "after") if side in where}
        queue.move(self.user, self.job, place=where.get("place", 1), **neighbours)
        return Response(JobSerializer(with_details(queue_of(self.climb)), many=True).data)
