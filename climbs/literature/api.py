"""The deep research API. To cancel a research job, use the jobs API."""

from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from autolab.climbs.core import access
from autolab.climbs.core.api.base import ClimbView, PageSerializer, Shape, page_of, validated
from autolab.climbs.experiments.api import JobDetailSerializer, JobSerializer, JobView
from autolab.climbs.experiments.queries.jobs import with_details
from autolab.climbs.literature import internet
from autolab.climbs.literature.actions import deep_research
from autolab.climbs.literature.queries.deep_research import research_jobs, why_none_can_start
from autolab.climbs.models import Research


class QuestionSerializer(Shape):
    question = serializers.CharField(max_length=deep_research.MAX_QUESTION_CHARACTERS)
    background = serializers.CharField(
        required=False, allow_blank=True, max_length=deep_research.MAX_CONTEXT_CHARACTERS
    )
    depth = serializers.ChoiceField(Research.Depth.choices, required=False)

    def get_fields(self) -> dict[str, Any]:
        """Rename `background` to `context`, which cannot be declared because DRF's serializers use that attribute."""
        return {"context" if name == "background" else name: field for name, field in super().get_fields().items()}


class InternetSerializer(Shape):
    web_search = serializers.BooleanField(help_text="Whether this server can search the web, besides papers.")
    warnings = serializers.ListField(child=serializers.CharField(), help_text="What research cannot do now, and why.")


class ResearchJobs(JobView):
    @extend_schema(operation_id="climbs_research_list", parameters=[PageSerializer], responses=JobSerializer(many=True))
    def get(self, request: Request, **_: str) -> Response:
        """Newest first."""
        jobs = page_of(with_details(research_jobs(self.climb)).reverse(), request)
        return Response(JobSerializer(jobs, many=True).data)

    @extend_schema(request=QuestionSerializer, responses={201: JobDetailSerializer})
    def post(self, request: Request, **_: str) -> Response:
        return self.reply(
            deep_research.start(self.user, self.climb, **validated(QuestionSerializer, request.data)), 201
        )


class ResearchJob(JobView):
    @extend_schema(responses=JobDetailSerializer)
    def get(self, request: Request, research: str, **_: str) -> Response:
        jobs = research_jobs(self.climb)
        return self.reply(access.by_prefix(jobs, research, "deep research job", "autolab research list"))


class Internet(ClimbView):
    @extend_schema(responses=InternetSerializer)
    def get(self, request: Request, **_: str) -> Response:
        has_web_search = internet.has_web_search()
        warnings = [why_none_can_start(self.climb), "" if has_web_search else internet.NO_WEB_SEARCH]
        return Response({"web_search": has_web_search, "warnings": list(filter(None, warnings))})


urlpatterns = [
    path("research/", ResearchJobs.as_view()),
    path("research/<str:research>/", ResearchJob.as_view()),
    path("internet/", Internet.as_view()),
]
