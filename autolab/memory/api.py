"""A climb's memories over HTTP."""

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from autolab.climbs import access
from autolab.climbs.api.base import ClimbView, Shape, validated
from autolab.climbs.api.jobs import ReferenceSerializer
from autolab.memory import actions
from autolab.memory.models import Memory


class MemorySerializer(serializers.ModelSerializer[Memory]):
    author = serializers.CharField(source="source")
    references = ReferenceSerializer(many=True)

    class Meta:
        model = Memory
        fields = ["id", "by", "author", "title", "text", "references", "created_at"]


class NewMemorySerializer(Shape):
    text = serializers.CharField(trim_whitespace=False, allow_blank=True)
    title = serializers.CharField(required=False, allow_blank=True, max_length=120)
    references = serializers.ListField(child=serializers.CharField(max_length=2000), required=False, max_length=20)


class Memories(ClimbView):
    @extend_schema(operation_id="climbs_memories_list", responses=MemorySerializer(many=True))
    def get(self, request: Request, **_: str) -> Response:
        return Response(MemorySerializer(self.climb.memories.select_related("author"), many=True).data)

    @extend_schema(request=NewMemorySerializer, responses={201: MemorySerializer})
    def post(self, request: Request, **_: str) -> Response:
        memory = actions.add(self.user, self.climb, **validated(NewMemorySerializer, request.data))
        return Response(MemorySerializer(memory).data, status=201)


class MemoryDetail(ClimbView):
    @property
    def memory(self) -> Memory:
        return access.by_prefix(self.climb.memories.all(), self.kwargs["memory"], "memory", "autolab memory")

    @extend_schema(responses=MemorySerializer)
    def get(self, request: Request, **_: str) -> Response:
        return Response(MemorySerializer(self.memory).data)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, **_: str) -> Response:
        actions.remove(self.user, self.memory)
        return Response(status=204)


urlpatterns = [path("", Memories.as_view()), path("<str:memory>/", MemoryDetail.as_view())]
