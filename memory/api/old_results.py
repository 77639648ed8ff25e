"""Previewing and importing a table of old results over HTTP."""

from dataclasses import fields
from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from autolab.climbs.core.api.base import ClimbView, Shape, validated
from autolab.common.direction import Direction
from autolab.memory import importing
from autolab.memory.api.memories import MemorySerializer
from autolab.memory.results.corrections import DECIMAL_MARKS, SCALES, Corrections
from autolab.memory.results.preview import understood
from autolab.memory.results.table import MAX_ROWS


def _statuses(help_text: str) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(), required=False, max_length=200, help_text=help_text)


def _rows(help_text: str) -> serializers.ListField:
    number = serializers.IntegerField(min_value=1)
    return serializers.ListField(child=number, required=False, max_length=MAX_ROWS, help_text=help_text)


class ResultsSerializer(Shape):
    text = serializers.CharField(trim_whitespace=False, allow_blank=True, help_text="The table.")
    name = serializers.CharField(max_length=255, default="a table", help_text="Of its file.")
    metric = serializers.CharField(max_length=200, required=False, allow_blank=True)
    direction = serializers.ChoiceField(list(map(str, Direction)), required=False, allow_blank=True)
    status_column = serializers.CharField(max_length=200, required=False, allow_blank=True, help_text="Or `none`.")
    succeeded = _statuses("Statuses whose scores count.")
    failed = _statuses("Statuses whose scores do not count.")
    decimal = serializers.ChoiceField(list(DECIMAL_MARKS), required=False, allow_blank=True)
    scale = serializers.ChoiceField(SCALES, required=False, allow_blank=True, help_text="Is 0.95 95%, or 0.95%?")
    leave_out = _rows("The line numbers of rows to leave out, or in a JSON list their positions from 1.")
    keep = _rows("Rows to keep with their scores, though they look like summaries or failures.")
    replace = serializers.BooleanField(default=False, help_text="Delete the earlier import that this table corrects.")


def arguments_from(data: Any) -> dict[str, Any]:
    """The arguments of `import_results` that a request or a form gives."""
    given = validated(ResultsSerializer, data)
    corrections = {field.name: given.pop(field.name) for field in fields(Corrections) if field.name in given}
    return given | {"corrections": Corrections(**corrections)}


class OmissionSerializer(Shape):
    number = serializers.IntegerField(help_text="As `leave_out` and `keep` take it.")
    place = serializers.CharField()
    text = serializers.CharField(help_text="The start of the row.")
    reason = serializers.CharField()


class RowStatusSerializer(Shape):
    status = serializers.CharField()
    rows = serializers.IntegerField()
    counts = serializers.BooleanField(help_text="Whether the scores of these rows count.")


class EarlierImportSerializer(Shape):
    memories = serializers.ListField(source="ids", child=serializers.CharField(), help_text="Their ids.")
    outdated_rows = serializers.IntegerField()
    offer = serializers.CharField(help_text="How it differs, in words.")


class ImportSerializer(Shape):
    rows = serializers.IntegerField()
    failed = serializers.IntegerField(help_text="The rows that have no usable score.")
    added = serializers.IntegerField(help_text="The rows that had not been imported before.")
    best = serializers.FloatField(allow_null=True)
    metric = serializers.CharField()
    direction = serializers.CharField()
    memories = MemorySerializer(many=True, help_text="Those that this import made.")
    message = serializers.CharField(help_text="All of this, in words.")
    warnings = serializers.ListField(child=serializers.CharField())
    worst = serializers.FloatField(source="history.worst.score", allow_null=True)
    decimal = serializers.CharField(source="history.decimal")
    status_columns = serializers.ListField(source="history.status_columns", child=serializers.CharField())
    statuses = RowStatusSerializer(source="history.statuses", many=True)
    left_out = OmissionSerializer(source="history.left_out", many=True, help_text="The rows that are not attempts.")
    unscored = OmissionSerializer(source="history.unscored", many=True, help_text="The rows that `failed` counts.")
    understood = serializers.SerializerMethodField(help_text="How the table was read, in words, by label.")
    earlier = EarlierImportSerializer(allow_null=True, help_text="The import that `replace` deletes.")
    replaced = serializers.BooleanField()

    def get_understood(self, done: importing.Imported) -> dict[str, str]:
        return dict(understood(done.history)) if done.history else {}


class Import(ClimbView):
    @extend_schema(request=ResultsSerializer, responses=ImportSerializer)
    def post(self, request: Request, **_: str) -> Response:
        """Turn a table of old results into memories. Rows that were imported before are not added again."""
        done = importing.import_results(self.user, self.climb, **arguments_from(request.data))
        return Response(ImportSerializer(done).data)


class ImportPreview(ClimbView):
    @extend_schema(request=ResultsSerializer, responses=ImportSerializer)
    def post(self, request: Request, **_: str) -> Response:
        """Say what importing this table would do. Nothing is stored."""
        done = importing.import_results(self.user, self.climb, **arguments_from(request.data), preview=True)
        return Response(ImportSerializer(done).data)


urlpatterns = [path("", Import.as_view()), path("preview/", ImportPreview.as_view())]
