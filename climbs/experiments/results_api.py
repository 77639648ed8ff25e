"""The routes for the final test, and for comparing experiments."""

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from autolab.climbs.core.api.base import ClimbView, Shape, validated
from autolab.climbs.experiments.actions import final_test
from autolab.climbs.experiments.api import MAX_DIFF_CHARACTERS
from autolab.climbs.experiments.queries.comparison import compare
from autolab.climbs.experiments.queries.final_test import final_test_of
from autolab.climbs.fleet.api.runs import RunSerializer


class MeanSerializer(Shape):
    value = serializers.FloatField()
    error = serializers.FloatField(allow_null=True, help_text="The standard error. Null for a single run.")
    runs = serializers.IntegerField()
    text = serializers.CharField(source="__str__")


class FinalRowSerializer(Shape):
    metric = serializers.CharField()
    baseline = MeanSerializer(allow_null=True)
    main = MeanSerializer(allow_null=True)


class FinalTestSerializer(Shape):
    metric = serializers.CharField(source="score.metric", allow_null=True, help_text="The first of `rows`.")
    baseline = serializers.FloatField(source="score.baseline.value", allow_null=True)
    main = serializers.FloatField(source="score.main.value", allow_null=True)
    looks = serializers.IntegerField(help_text="How often it has been run.")
    is_current = serializers.BooleanField(help_text="Whether it was last run on today's main, with today's command.")
    is_running = serializers.BooleanField()
    rows = FinalRowSerializer(many=True)
    problems = serializers.ListField(child=serializers.CharField())
    runs = RunSerializer(many=True)


class AgainSerializer(Shape):
    again = serializers.BooleanField(default=False, help_text="Run it even if this main has a result.")


class Final(ClimbView):
    @extend_schema(responses=FinalTestSerializer)
    def get(self, request: Request, **_: str) -> Response:
        return Response(FinalTestSerializer(final_test_of(self.climb)).data)

    @extend_schema(request=AgainSerializer, responses=FinalTestSerializer)
    def post(self, request: Request, **_: str) -> Response:
        """Run the held-out test on the baseline and on main, unless this main has a result."""
        final_test.request(self.user, self.climb, **validated(AgainSerializer, request.data))
        return self.get(request)


class ComparedSerializer(Shape):
    job = serializers.ListField(child=serializers.CharField(), max_length=20, help_text="Ids, `main` or `baseline`.")


class SideSerializer(Shape):
    name = serializers.CharField()
    job = serializers.CharField(source="job.id", allow_null=True)
    commit = serializers.CharField(source="revision.commit")
    run = serializers.CharField(source="revision.run_command")
    runs = serializers.IntegerField(source="run_count")
    is_comparable = serializers.BooleanField(help_text="Whether it has today's evaluation version and hardware.")
    metrics = serializers.DictField(child=serializers.FloatField())
    series = serializers.JSONField(help_text="Of its first run, by metric: [position, value] pairs.")


class ComparisonSerializer(Shape):
    sides = SideSerializer(many=True)
    diff = serializers.CharField(help_text="From the first to the last.")


class Compare(ClimbView):
    @extend_schema(parameters=[ComparedSerializer], responses=ComparisonSerializer)
    def get(self, request: Request, **_: str) -> Response:
        sides = compare(self.climb, validated(ComparedSerializer, request.query_params)["job"])
        diff = self.climb.repository.diff(sides[0].revision.tree, sides[-1].revision.tree)[:MAX_DIFF_CHARACTERS]
        return Response(ComparisonSerializer({"sides": sides, "diff": diff}).data)


urlpatterns = [path("final/", Final.as_view()), path("compare/", Compare.as_view())]
