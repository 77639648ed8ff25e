"""A climb's memories over HTTP."""

from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from autolab.climbs.core import access
from autolab.climbs.core.api.base import ClimbView, Shape, validated
from autolab.climbs.experiments.api import ReferenceSerializer
from autolab.memory import actions
from autolab.memory.knowledge import knowledge_of
from autolab.memory.models import Memory
from autolab.memory.prompt_budget import fit_of
from autolab.memory.recall import memory_for, recall, with_details


class MemorySerializer(serializers.ModelSerializer[Memory]):
    author = serializers.CharField(source="source")
    references = ReferenceSerializer(many=True)

    class Meta:
        model = Memory
        fields = ["id", "by", "author", "title", "text", "references", "jobs", "version", "created_at", "edited_at"]


class SavedMemorySerializer(MemorySerializer):
    warnings = serializers.SerializerMethodField()

    class Meta(MemorySerializer.Meta):
        fields = [*MemorySerializer.Meta.fields, "warnings"]

    def get_warnings(self, memory: Memory) -> list[str]:
        return fit_of(memory.climb).warnings


class FilterSerializer(Shape):
    by = serializers.ChoiceField(Memory.By.values, required=False)
    search = serializers.CharField(required=False, allow_blank=True, max_length=2000)


class NewMemorySerializer(Shape):
    text = serializers.CharField(trim_whitespace=False, allow_blank=True)
    title = serializers.CharField(required=False, allow_blank=True)
    references = serializers.ListField(child=serializers.CharField(), required=False)
    jobs = serializers.ListField(child=serializers.CharField(), required=False, max_length=20, help_text="Their ids.")


class MemoryEditSerializer(NewMemorySerializer):
    text = serializers.CharField(trim_whitespace=False, allow_blank=True, required=False)
    version = serializers.IntegerField(help_text="The one that you read. If there is a later one, the reply is 409.")


class KnowledgeSerializer(Shape):
    summary = serializers.CharField(help_text="Markdown. Empty until there is something to say.")
    written_at = serializers.DateTimeField(allow_null=True, help_text="When the agent last wrote its part.")
    warnings = serializers.ListField(child=serializers.CharField())


class MemoryView(ClimbView):
    def fields(self, serializer: type[NewMemorySerializer]) -> dict[str, Any]:
        fields = validated(serializer, self.request.data)
        if "jobs" in fields:
            fields["jobs"] = [access.job_for(self.climb, prefix) for prefix in fields["jobs"]]
        return fields


class Memories(MemoryView):
    @extend_schema(
        operation_id="climbs_memories_list", parameters=[FilterSerializer], responses=MemorySerializer(many=True)
    )
    def get(self, request: Request, **_: str) -> Response:
        """Oldest first, or with `search` the best match first."""
        wanted = validated(FilterSerializer, request.query_params)
        query = wanted.pop("search", "")
        memories = self.climb.memories.filter(**wanted)
        return Response(MemorySerializer(recall(query, memories) if query else with_details(memories), many=True).data)

    @extend_schema(request=NewMemorySerializer, responses={201: SavedMemorySerializer})
    def post(self, request: Request, **_: str) -> Response:
        memory = actions.add(self.user, self.climb, **self.fields(NewMemorySerializer))
        return Response(SavedMemorySerializer(memory).data, status=201)


class MemoryDetail(MemoryView):
    @property
    def memory(self) -> Memory:
        return memory_for(self.climb, self.kwargs["memory"])

    @extend_schema(responses=MemorySerializer)
    def get(self, request: Request, **_: str) -> Response:
        return Response(MemorySerializer(self.memory).data)

    @extend_schema(request=MemoryEditSerializer, responses=SavedMemorySerializer)
    def patch(self, request: Request, **_: str) -> Response:
        memory = actions.edit(self.user, self.memory, **self.fields(MemoryEditSerializer))
        return Response(SavedMemorySerializer(memory).data)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, **_: str) -> Response:
        actions.remove(self.user, self.memory)
        return Response(status=204)


class WhatItKnows(ClimbView):
    @extend_schema(responses=KnowledgeSerializer)
    def get(self, request: Request, **_: str) -> Response:
        known = knowledge_of(self.climb)
        fields = {"summary": known.text, "written_at": known.written_at, "warnings": fit_of(self.climb).warnings}
        return Response(KnowledgeSerializer(fields).data)


urlpatterns = [
    path("", Memories.as_view()),
    path("summary/", WhatItKnows.as_view()),
    path("<str:memory>/", MemoryDetail.as_view()),
]
