"""A climb's status."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from autolab.climbs.core.api.base import ClimbView, Dollars, Shape, public_url
from autolab.climbs.experiments.api import TakerSerializer
from autolab.climbs.fleet.api.nodes import NodeSerializer
from autolab.climbs.models import Climb
from autolab.climbs.progress.queries.status import Status, status_of
from autolab.climbs.progress.rules.agent_status import Agent


class TallySerializer(Shape):
    experiments = serializers.DictField(
        source="outcomes",
        child=serializers.IntegerField(),
        help_text="Ended experiments, by outcome. Merged means that the change is in main now.",
    )
    follow_ups = serializers.IntegerField(help_text="Second looks, combinations, manual merges, reverts and prunes.")
    merges = serializers.IntegerField(help_text="How often a merge has moved main.")
    reverts = serializers.IntegerField()


class TakenIdeaSerializer(TakerSerializer):
    id = serializers.CharField()
    name = serializers.CharField()


class StatusSerializer(Shape):
    project = serializers.CharField(source="climb")
    name = serializers.CharField(source="climb.name")
    status = serializers.ChoiceField(Climb.Status.choices, source="climb.status")
    agent = serializers.ChoiceField(list(Agent))
    reason = serializers.CharField()
    nothing_left = serializers.CharField(
        allow_null=True, help_text="The planner's reason, while it has no experiment that is worth running."
    )
    autogen = serializers.BooleanField(source="climb.autogen")
    main = serializers.CharField(source="climb.main.commit")
    metric = serializers.CharField(source="climb.metric")
    direction = serializers.CharField(source="climb.direction")
    evaluation = serializers.CharField(source="climb.evaluation")
    hardware = serializers.CharField(source="climb.reference_class")
    baseline = serializers.FloatField(allow_null=True)
    best = serializers.FloatField(allow_null=True)
    best_runs = serializers.IntegerField()
    noise = serializers.FloatField(allow_null=True)
    cost_usd = Dollars(help_text="The total cost of models and rented machines.")
    model_cost_usd, machine_cost_usd = Dollars(), Dollars()
    max_cost_usd = Dollars(source="climb.max_cost_usd", allow_null=True)
    saved_hours = serializers.FloatField(
        help_text="Hours of runs that early stops and short runs saved, less what the short runs took."
    )
    model = serializers.CharField(source="climb.model_name")
    counts = serializers.DictField(
        child=serializers.IntegerField(), help_text="Jobs by stored status, with baselines and reverts. See `tally`."
    )
    tally = TallySerializer()
    taken = TakenIdeaSerializer(many=True, help_text="The ideas that outside agents are coding.")
    nodes = NodeSerializer(many=True)
    warnings = serializers.ListField(child=serializers.CharField())
    url = serializers.SerializerMethodField()

    def get_url(self, status: Status) -> str:
        return public_url(self.context, status.climb.get_absolute_url())


class StatusView(ClimbView):
    def reply(self, climb: Climb) -> Response:
        return Response(StatusSerializer(status_of(climb), context=self.context).data)


class ClimbStatus(StatusView):
    @extend_schema(responses=StatusSerializer)
    def get(self, request: Request, **_: str) -> Response:
        return self.reply(self.climb)
