"""Starting and stopping a climb, and retrying one of its jobs."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from autolab.climbs.core.api.base import Shape, validated
from autolab.climbs.engine.actions import lifecycle, retries
from autolab.climbs.experiments.api import JobDetailSerializer, JobView
from autolab.climbs.progress.api.status import StatusSerializer, StatusView


class StopSerializer(Shape):
    now = serializers.BooleanField(default=False, help_text="Also cancel what is running.")


class Start(StatusView):
    @extend_schema(request=None, responses=StatusSerializer)
    def post(self, request: Request, **_: str) -> Response:
        return self.reply(lifecycle.start(self.user, self.climb))


class Stop(StatusView):
    @extend_schema(request=StopSerializer, responses=StatusSerializer)
    def post(self, request: Request, **_: str) -> Response:
        return self.reply(lifecycle.stop(self.user, self.climb, **validated(StopSerializer, request.data)))


class Retry(JobView):
    @extend_schema(request=None, responses={201: JobDetailSerializer})
    def post(self, request: Request, **_: str) -> Response:
        return self.reply(retries.retry(self.user, self.job), 201)
