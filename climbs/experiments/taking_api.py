"""The routes with which an outside agent takes a queued idea and hands in its code."""

from django.urls import path
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from autolab.climbs.core import access
from autolab.climbs.core.api.base import Shape, validated
from autolab.climbs.experiments.actions import taking
from autolab.climbs.experiments.api import JobDetailSerializer, JobSerializer, JobView
from autolab.climbs.experiments.queries.briefs import brief_of
from autolab.climbs.experiments.queries.jobs import with_details
from autolab.climbs.models import Job


def _number(*, required: bool = True) -> serializers.IntegerField:
    return serializers.IntegerField(source="number", required=required, help_text="The `take` that you were given.")


class LeaseSerializer(Shape):
    lease_s = serializers.IntegerField(min_value=1, max_value=taking.MAX_LEASE_S, default=taking.DEFAULT_LEASE_S)


class TakeRequestSerializer(LeaseSerializer):
    job = serializers.CharField(default="", allow_blank=True, help_text="By default, the first idea that is free.")
    agent = serializers.CharField(default="", allow_blank=True, max_length=60, help_text="A name to show for you.")


class RenewalSerializer(LeaseSerializer):
    take = _number()


class GiveBackSerializer(Shape):
    take = _number(required=False)


class HandInSerializer(Shape):
    take = _number()
    upload = serializers.CharField(help_text="An uploaded bundle's id.")
    edited_from = serializers.CharField(source="parent", help_text="The upload's parent commit.")


class BriefSerializer(Shape):
    instructions = serializers.CharField(help_text="The planner's details.")
    edit = serializers.ListField(child=serializers.CharField())
    protect = serializers.ListField(child=serializers.CharField())
    steering = serializers.ListField(child=serializers.CharField(), help_text="People's latest messages, oldest first.")


class TakenJobSerializer(JobSerializer):
    take = serializers.IntegerField(source="takes", help_text="Give this number to renew, give back or hand in.")
    brief = serializers.SerializerMethodField()

    class Meta(JobSerializer.Meta):
        fields = [*JobSerializer.Meta.fields, "take", "brief"]

    @extend_schema_field(BriefSerializer)
    def get_brief(self, job: Job) -> object:
        return BriefSerializer(brief_of(job)).data


class Take(JobView):
    @extend_schema(request=TakeRequestSerializer, responses=TakenJobSerializer)
    def post(self, request: Request, **_: str) -> Response:
        """Take an idea, so that nobody else codes it until the lease expires."""
        asked = validated(TakeRequestSerializer, request.data)
        wanted = asked.pop("job")
        job = taking.take(self.user, self.climb, access.job_for(self.climb, wanted) if wanted else None, **asked)
        shown = with_details(self.climb.jobs.all()).get(pk=job.pk)
        return Response(TakenJobSerializer(shown).data | {"take": job.takes})


class Renew(JobView):
    @extend_schema(request=RenewalSerializer, responses=JobDetailSerializer)
    def post(self, request: Request, **_: str) -> Response:
        return self.reply(taking.renew(self.user, self.job, **validated(RenewalSerializer, request.data)))


class GiveBack(JobView):
    @extend_schema(request=GiveBackSerializer, responses=JobDetailSerializer)
    def post(self, request: Request, **_: str) -> Response:
        """Return an idea to the queue. With no `take`, it is returned whoever has it."""
        return self.reply(taking.give_back(self.user, self.job, **validated(GiveBackSerializer, request.data)))


class HandIn(JobView):
    @extend_schema(request=HandInSerializer, responses=JobDetailSerializer)
    def post(self, request: Request, **_: str) -> Response:
        return self.reply(taking.hand_in(self.user, self.job, **validated(HandInSerializer, request.data)))


urlpatterns = [
    path("queue/take/", Take.as_view()),
    path("jobs/<str:job>/renew/", Renew.as_view()),
    path("jobs/<str:job>/give-back/", GiveBack.as_view()),
    path("jobs/<str:job>/hand-in/", HandIn.as_view()),
]
