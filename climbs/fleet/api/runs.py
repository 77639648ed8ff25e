"""The routes that show runs and their logs, and that queue checks."""

from collections.abc import Callable
from functools import cache, cached_property

from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from autolab.climbs.core import access
from autolab.climbs.core.api.base import ClimbView, Shape, validated
from autolab.climbs.fleet.actions import runs
from autolab.climbs.fleet.api.node_protocol import TrackerLinkSerializer
from autolab.climbs.fleet.queries.dispatch import candidates, demand_of
from autolab.climbs.fleet.queries.isolation import data_warning
from autolab.climbs.fleet.queries.obstacles import why_held_back, why_nothing_fits
from autolab.climbs.fleet.queries.runs import read_log, why_it_does_not_count
from autolab.climbs.models import Attachment, Run
from autolab.climbs.verdicts.snapshot import Purpose
from autolab.common.protocol import LOG_CHUNK_BYTES, MAX_LOG_BYTES


class RunSerializer(serializers.ModelSerializer[Run]):
    node = serializers.CharField(source="node.name", allow_null=True)
    commit = serializers.CharField(source="revision.commit")
    seed = serializers.IntegerField(source="given_seed")
    purpose = serializers.ChoiceField([*Purpose, "final"], source="shown_purpose")
    links = TrackerLinkSerializer(many=True, help_text="Its pages on the team's own trackers.")
    stopped_early = serializers.BooleanField(help_text="If so, `problem` says where and why.")
    hardware = serializers.CharField(source="hardware_class")
    metrics = serializers.DictField(child=serializers.FloatField())
    problem = serializers.SerializerMethodField(help_text="Why it does not count, or why no node can take it.")
    warnings = serializers.ListField(child=serializers.CharField(), help_text="What its node could not isolate.")
    data_writes = serializers.ListField(child=serializers.CharField(), help_text="Files that it wrote under --data.")

    class Meta:
        model = Run
        fields = [
            *("id", "job", "purpose", "status", "attempt", "node", "hardware", "seed", "commit", "evaluation"),
            *("score", "score_line", "metrics", "ending", "exit_code", "problem", "started_at", "finished_at"),
            *("peak_memory_mb", "peak_gpu_memory_mb", "gpu_utilization", "interpreter", "warnings", "data_writes"),
            *("stopped_early", "links"),
        ]

    @cached_property
    def _online(self) -> Callable[[str, bool], list[Attachment]]:
        return cache(candidates)

    def get_problem(self, run: Run) -> str:
        if run.status == Run.Status.READY:
            online = self._online(run.climb_id, bool(run.wanted_node))
            return why_held_back(run) or why_nothing_fits(run.climb, demand_of(run), online)
        has_problem = run.ending and not run.counts
        return f"The run {why_it_does_not_count(run, run.climb.metric)}" if has_problem else ""


class RunDetailSerializer(RunSerializer):
    duration_s = serializers.FloatField(allow_null=True)
    python = serializers.CharField(source="environment.python", allow_null=True, help_text="The Python version.")
    packages = serializers.DictField(source="environment.packages", child=serializers.CharField(), allow_null=True)
    data_warning = serializers.SerializerMethodField(help_text="A warning, if the run wrote under --data.")

    class Meta(RunSerializer.Meta):
        fields = [
            *RunSerializer.Meta.fields,
            "duration_s",
            "resolution",
            "series",
            "python",
            "packages",
            "data_warning",
            "log_end",
            "expired_at",
            "sandbox",
        ]

    def get_data_warning(self, run: Run) -> str:
        return data_warning(run.data_writes)


class CheckSerializer(Shape):
    node = serializers.CharField(default="", allow_blank=True, max_length=100)


class OffsetSerializer(Shape):
    offset = serializers.IntegerField(min_value=0, max_value=MAX_LOG_BYTES, default=0)


class Checks(ClimbView):
    @extend_schema(request=CheckSerializer, responses={201: RunDetailSerializer})
    def post(self, request: Request, **_: str) -> Response:
        """Queue a check: one run of main that no verdict uses."""
        run = runs.request_check(self.user, self.climb, **validated(CheckSerializer, request.data))
        return Response(RunDetailSerializer(run).data, status=201)


class CheckDetail(ClimbView):
    @extend_schema(responses={204: None})
    def delete(self, request: Request, run: str, **_: str) -> Response:
        runs.cancel_check(self.user, access.run_for(self.climb, run))
        return Response(status=204)


class RunDetail(ClimbView):
    @extend_schema(responses=RunDetailSerializer)
    def get(self, request: Request, run: str, **_: str) -> Response:
        return Response(RunDetailSerializer(access.run_for(self.climb, run)).data)


class RunLog(ClimbView):
    @extend_schema(parameters=[OffsetSerializer], responses={(200, "application/octet-stream"): OpenApiTypes.BINARY})
    def get(self, request: Request, run: str, **_: str) -> HttpResponse:
        """Up to a megabyte of the log, from a byte offset."""
        offset = validated(OffsetSerializer, request.query_params)["offset"]
        chunk = read_log(access.run_for(self.climb, run), offset, LOG_CHUNK_BYTES)
        return HttpResponse(chunk, content_type="application/octet-stream")
