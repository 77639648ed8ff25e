"""The routes that nodes call: claim a run, renew its lease, upload its log and artifacts, and report its result."""

from collections import deque
from dataclasses import asdict
from itertools import pairwise
from typing import Any

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from autolab.climbs.core.api.authentication import IsNode
from autolab.climbs.core.api.base import Finite, Shape, body_chunks, body_size, validated
from autolab.climbs.fleet.actions import artifacts, claims, leases, nodes
from autolab.climbs.models import Node, Token
from autolab.climbs.models.fields import choices
from autolab.common.errors import Refused
from autolab.common.protocol import (
    LOG_CHUNK_BYTES,
    LOG_END_BYTES,
    MAX_ARTIFACT_BYTES,
    MAX_ARTIFACTS,
    MAX_PACKAGES,
    MAX_PATHS_REPORTED,
    Ending,
)
from autolab.scores.measurement import Measurement, StepCurve


def _attempt() -> serializers.IntegerField:
    return serializers.IntegerField(min_value=1, max_value=2**31 - 1)


def _amount() -> Finite:
    return Finite(required=False, allow_null=True, min_value=0)


def _text(max_length: int) -> serializers.CharField:
    return serializers.CharField(required=False, allow_blank=True, max_length=max_length)


def _texts() -> serializers.ListField:
    return serializers.ListField(child=_text(5000), required=False, max_length=MAX_PATHS_REPORTED)


class ConditionSerializer(Shape):
    problem = serializers.CharField(default="", allow_blank=True, max_length=2000, help_text="Why it takes no runs.")
    taken_gpus = serializers.ListField(child=serializers.CharField(max_length=100), default=list, max_length=1024)
    backlog = serializers.CharField(default="", allow_blank=True, max_length=300, help_text="Uploads that are behind.")


class ClaimSerializer(ConditionSerializer):
    free_gpus = serializers.ListField(child=serializers.CharField())
    holding = serializers.ListField(child=serializers.CharField(), max_length=1024, help_text="The node's run ids.")


class HeartbeatSerializer(ConditionSerializer):
    attempts = serializers.DictField(child=_attempt(), help_text="The node's runs, as {run id: attempt}.")

    def validate_attempts(self, attempts: dict[str, int]) -> dict[str, int]:
        if len(attempts) > 2048 or not all(run.isascii() and run.isalnum() for run in attempts):
            raise serializers.ValidationError("Name each run by its id.")
        return attempts


class LostSerializer(Shape):
    lost = serializers.ListField(child=serializers.CharField(), help_text="The runs that the node must kill.")


class LogPositionSerializer(Shape):
    attempt = _attempt()
    offset = serializers.IntegerField(min_value=0)


class ArtifactPlaceSerializer(Shape):
    attempt = _attempt()
    path = serializers.CharField(max_length=500, trim_whitespace=False)


def _points() -> serializers.ListField:
    return serializers.ListField(child=serializers.ListField(child=Finite(), min_length=2, max_length=2))


class StepCurveSerializer(Shape):
    counter = serializers.CharField(max_length=20)
    points = _points()
    total = Finite(min_value=0)

    def validate(self, fields: dict[str, Any]) -> StepCurve:
        steps = [step for step, _ in fields["points"]]
        if not 2 <= len(steps) <= 1000 or steps[0] < 0 or any(a >= b for a, b in pairwise(steps)):
            raise serializers.ValidationError("Give 2 to 1,000 points, with steps that rise from 0 or more.")
        return StepCurve(**fields)


class MeasurementSerializer(Shape):
    score = Finite(required=False, allow_null=True)
    line = _text(2000)
    resolution = Finite(required=False, min_value=0)
    metrics = serializers.DictField(child=Finite(), required=False)
    series = serializers.DictField(child=_points(), required=False)
    by_step = StepCurveSerializer(required=False, allow_null=True)
    limited = serializers.DictField(child=Finite(), required=False)
    unmet = serializers.ListField(child=serializers.CharField(), required=False)


class EnvironmentSerializer(Shape):
    python = serializers.CharField(max_length=100, help_text="The Python version.")
    packages = serializers.DictField(child=serializers.CharField(allow_blank=True, max_length=300))

    def validate_packages(self, packages: dict[str, str]) -> dict[str, str]:
        if len(packages) > MAX_PACKAGES or not all(len(name) <= 300 and name.isprintable() for name in packages):
            raise serializers.ValidationError(f"Give at most {MAX_PACKAGES:,} packages, each by its name.")
        return packages


class FileSerializer(Shape):
    path = serializers.CharField(max_length=500, trim_whitespace=False)
    size_bytes = serializers.IntegerField(min_value=0, max_value=2**62)
    note = _text(2000)


class TrackerLinkSerializer(Shape):
    tracker = serializers.CharField(max_length=40)
    url = serializers.RegexField(r"^https?://", max_length=2000)


class ReportSerializer(Shape):
    attempt = _attempt()
    ending = serializers.ChoiceField(choices(Ending))
    detail = _text(2000)
    exit_code = serializers.IntegerField(required=False, allow_null=True, min_value=-255, max_value=255)
    started_at = serializers.DateTimeField(required=False, allow_null=True)
    finished_at = serializers.DateTimeField(required=False, allow_null=True)
    interpreter, sandbox = _text(2000), _text(16)
    began = serializers.BooleanField(required=False, allow_null=True, help_text="Whether any of its commands started.")
    log_end = serializers.CharField(
        required=False,
        allow_null=True,
        allow_blank=True,
        trim_whitespace=False,
        max_length=LOG_END_BYTES,
        help_text="The last lines, if the rest of the log or the artifacts will follow. Then report again without it.",
    )
    peak_memory_mb, peak_gpu_memory_mb, gpu_utilization = _amount(), _amount(), _amount()
    measurement = MeasurementSerializer(required=False)
    environment = EnvironmentSerializer(required=False, allow_null=True)
    warnings, data_writes, outside_writes = _texts(), _texts(), _texts()
    links = serializers.ListField(child=TrackerLinkSerializer(), required=False, max_length=MAX_PATHS_REPORTED)
    kept = serializers.ListField(child=FileSerializer(), required=False, max_length=MAX_ARTIFACTS)
    dropped = serializers.ListField(child=FileSerializer(), required=False, max_length=MAX_PATHS_REPORTED)


class NodeView(APIView):
    permission_classes = (IsNode,)

    @property
    def node(self) -> Node:
        assert isinstance(self.request.auth, Token)
        assert self.request.auth.node
        return self.request.auth.node

    def hear(self, serializer: type[ConditionSerializer]) -> dict[str, Any]:
        """Validate the request, record the node's condition, and return the other fields."""
        fields = validated(serializer, self.request.data)
        nodes.record_heartbeat(self.node, fields.pop("problem"), fields.pop("taken_gpus"), fields.pop("backlog"))
        return fields


class Claim(NodeView):
    @extend_schema(request=ClaimSerializer, responses={200: OpenApiTypes.OBJECT, 204: None})
    def post(self, request: Request) -> Response:
        """Claim a run. If there is none, long-poll `GET /api/v1/node/wait?gpu=0&gpu=1` before claiming again."""
        assignment = claims.claim(self.node, **self.hear(ClaimSerializer))
        return Response(asdict(assignment)) if assignment else Response(status=204)


class Heartbeat(NodeView):
    @extend_schema(request=HeartbeatSerializer, responses=LostSerializer)
    def post(self, request: Request) -> Response:
        return Response({"lost": leases.heartbeat(self.node, **self.hear(HeartbeatSerializer))})


class Goodbye(NodeView):
    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request) -> Response:
        nodes.say_goodbye(self.node)
        return Response(status=204)


class Log(NodeView):
    @extend_schema(
        parameters=[LogPositionSerializer],
        request={"application/octet-stream": OpenApiTypes.BINARY},
        responses=LogPositionSerializer,
    )
    def post(self, request: Request, run: str) -> Response:
        """Add to a run's log. The reply says where the next chunk should start."""
        position = validated(LogPositionSerializer, request.query_params)
        if body_size(request) > LOG_CHUNK_BYTES:
            raise Refused(f"A chunk of log holds at most {LOG_CHUNK_BYTES:,} bytes.")
        offset = leases.append_log(self.node, run, chunk=b"".join(body_chunks(request)), **position)
        return Response(position | {"offset": offset})


class Artifacts(NodeView):
    max_body_bytes = MAX_ARTIFACT_BYTES

    @extend_schema(
        parameters=[ArtifactPlaceSerializer],
        request={"application/octet-stream": OpenApiTypes.BINARY},
        responses={204: None},
    )
    def post(self, request: Request, run: str) -> Response:
        """Add a file to a run, before its last report."""
        place = validated(ArtifactPlaceSerializer, request.query_params)
        chunks = body_chunks(request)
        try:
            artifacts.store(self.node, run, size_bytes=body_size(request), chunks=chunks, **place)
        finally:
            deque(chunks, maxlen=0)  # Drain the body, or the client would see a reset instead of the error.
        return Response(status=204)


class Finish(NodeView):
    @extend_schema(request=ReportSerializer, responses={204: None})
    def post(self, request: Request, run: str) -> Response:
        fields = validated(ReportSerializer, request.data)
        attempt, measurement = fields.pop("attempt"), Measurement(**fields.pop("measurement", {}))
        leases.finish(self.node, run, attempt, leases.Report(measurement=measurement, **fields))
        return Response(status=204)
