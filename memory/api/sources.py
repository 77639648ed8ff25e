"""The sources that a climb cites, over HTTP."""

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from autolab.climbs.core.api.base import ClimbView, Shape, validated
from autolab.memory.sources import cited_sources


class CitationSerializer(Shape):
    id = serializers.CharField(source="by.id")
    kind = serializers.CharField(help_text="experiment, research or memory.")
    title = serializers.CharField()
    quote = serializers.CharField()
    spot = serializers.CharField()


class CitedSourceSerializer(Shape):
    url = serializers.CharField()
    title = serializers.CharField()
    cited_by = CitationSerializer(many=True)


class SourceQuerySerializer(Shape):
    search = serializers.CharField(default="", allow_blank=True, max_length=2000)


class Sources(ClimbView):
    @extend_schema(parameters=[SourceQuerySerializer], responses=CitedSourceSerializer(many=True))
    def get(self, request: Request, **_: str) -> Response:
        query = validated(SourceQuerySerializer, request.query_params)["search"]
        return Response(CitedSourceSerializer(cited_sources(self.climb, query), many=True).data)


urlpatterns = [path("", Sources.as_view())]
