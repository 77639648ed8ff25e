"""The import and export of facts."""

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from autolab.climbs.core.api.base import Shape, validated
from autolab.memory.facts import exchange, queries
from autolab.memory.facts.actions import importing
from autolab.memory.facts.api.documents import AccountView, InClimb


class FactImportSerializer(Shape):
    text = serializers.CharField(allow_blank=True, help_text="An export, or notes.")
    name = serializers.CharField(default="", allow_blank=True, help_text="Of the file, to show as its origin.")


class WithAccountSerializer(Shape):
    with_account = serializers.BooleanField(default=False, help_text="Your account's facts too.")


class ClimbImportSerializer(FactImportSerializer, WithAccountSerializer):
    pass


class FactsImportedSerializer(Shape):
    counts = serializers.DictField(child=serializers.IntegerField(), help_text=", ".join(importing.OUTCOMES))
    message = serializers.CharField(help_text="The counts, in words.")


class Export(AccountView):
    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, **_: str) -> Response:
        return Response(exchange.export(queries.facts_in([self.scope])))


class ClimbExport(InClimb):
    @extend_schema(parameters=[WithAccountSerializer], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, **_: str) -> Response:
        with_account = validated(WithAccountSerializer, request.query_params)["with_account"]
        return Response(exchange.export(queries.facts_in([self.climb, self.user] if with_account else [self.climb])))


class Import(AccountView):
    @extend_schema(request=FactImportSerializer, responses=FactsImportedSerializer)
    def post(self, request: Request, **_: str) -> Response:
        counts = importing.import_facts(self.user, self.scope, **validated(FactImportSerializer, request.data))
        return Response({"counts": counts, "message": importing.in_words(counts)})


class ClimbImport(InClimb):
    @extend_schema(request=ClimbImportSerializer, responses=FactsImportedSerializer)
    def post(self, request: Request, **_: str) -> Response:
        """With `with_account`, only what was exported from a climb goes to this one, and the rest to your account."""
        given = validated(ClimbImportSerializer, request.data)
        scope = self.user if given.pop("with_account") else self.climb
        counts = importing.import_facts(self.user, scope, climb=self.climb, **given)
        return Response({"counts": counts, "message": importing.in_words(counts)})
