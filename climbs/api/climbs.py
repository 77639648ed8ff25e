"""Climbs: making, reading, changing, starting and stopping them."""

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from autolab.climbs import access, uploads
from autolab.climbs.actions import climbs, lifecycle
from autolab.climbs.api.base import ClimbView, Dollars, PersonView, Shape, body_chunks, body_size, public_url, validated
from autolab.climbs.api.nodes import NodeSerializer
from autolab.climbs.api.settings import NewClimbSerializer, SettingsSerializer
from autolab.climbs.models import Climb
from autolab.climbs.queries.advice import advice_on_seeds, advice_on_settings
from autolab.climbs.queries.status import Status, status_of
from autolab.climbs.rules.agent_status import Agent


class ClimbSerializer(SettingsSerializer):
    project = serializers.CharField(source="__str__")
    main = serializers.CharField(source="main.commit")
    url = serializers.SerializerMethodField()

    class Meta(SettingsSerializer.Meta):
        fields = ["project", "status", "main", "evaluation", "url", *SettingsSerializer.Meta.fields]

    def get_url(self, climb: Climb) -> str:
        return public_url(self.context, climb.get_absolute_url())


class AdvisedClimbSerializer(ClimbSerializer):
    warnings = serializers.SerializerMethodField()

    class Meta(ClimbSerializer.Meta):
        fields = [*ClimbSerializer.Meta.fields, "warnings"]

    def get_warnings(self, climb: Climb) -> list[str]:
        return advice_on_settings(climb) + (advice_on_seeds(climb) if self.context.get("has_new_code") else [])


class TallySerializer(Shape):
    experiments = serializers.DictField(
        source="outcomes",
        child=serializers.IntegerField(),
        help_text="Those that have ended, by outcome. Merged means that main holds the change now.",
    )
    follow_ups = serializers.IntegerField(help_text="Second looks, combinations, manual merges and reverts.")
    merges = serializers.IntegerField(help_text="How often a merge has moved main.")
    reverts = serializers.IntegerField()


class StatusSerializer(Shape):
    project = serializers.CharField(source="climb")
    name = serializers.CharField(source="climb.name")
    status = serializers.ChoiceField(Climb.Status.choices, source="climb.status")
    agent = serializers.ChoiceField(list(Agent))
    reason = serializers.CharField()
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
    cost_usd = Dollars(help_text="Of models and machines together.")
    model_cost_usd, machine_cost_usd = Dollars(), Dollars()
    max_cost_usd = Dollars(source="climb.max_cost_usd", allow_null=True)
    model = serializers.CharField(source="climb.model_name")
    counts = serializers.DictField(
        child=serializers.IntegerField(), help_text="Jobs by stored status, with baselines and reverts. See `tally`."
    )
    tally = TallySerializer()
    nodes = NodeSerializer(many=True)
    warnings = serializers.ListField(child=serializers.CharField())
    url = serializers.SerializerMethodField()

    def get_url(self, status: Status) -> str:
        return public_url(self.context, status.climb.get_absolute_url())


class StopSerializer(Shape):
    now = serializers.BooleanField(default=False, help_text="Also cancel what is running.")


class UploadSerializer(Shape):
    upload = serializers.CharField()


class PushSerializer(UploadSerializer):
    edited_from = serializers.CharField(help_text="The commit that the uploaded files were edited from.")


class Uploads(PersonView):
    max_body_bytes = uploads.MAX_BUNDLE_BYTES

    @extend_schema(request={"application/octet-stream": OpenApiTypes.BINARY}, responses={201: UploadSerializer})
    def post(self, request: Request) -> Response:
        """Send a git bundle whose `refs/upload` holds a working tree, for a new climb or an experiment to use."""
        return Response({"upload": uploads.store(self.user, body_size(request), body_chunks(request))}, status=201)


class Climbs(PersonView):
    @extend_schema(operation_id="climbs_list", responses=StatusSerializer(many=True))
    def get(self, request: Request) -> Response:
        statuses = [status_of(climb) for climb in access.climbs_of(self.user)]
        return Response(StatusSerializer(statuses, many=True, context=self.context).data)

    @extend_schema(request=NewClimbSerializer, responses={201: AdvisedClimbSerializer})
    def post(self, request: Request) -> Response:
        fields = validated(NewClimbSerializer, request.data)
        upload = fields.pop("upload", "")
        climb = climbs.create(self.user, fields, upload)
        return Response(AdvisedClimbSerializer(climb, context={**self.context, "has_new_code": True}).data, status=201)


class ClimbDetail(ClimbView):
    @extend_schema(responses=ClimbSerializer)
    def get(self, request: Request, **_: str) -> Response:
        return Response(ClimbSerializer(self.climb, context=self.context).data)

    @extend_schema(request=SettingsSerializer, responses=AdvisedClimbSerializer)
    def patch(self, request: Request, **_: str) -> Response:
        climb = climbs.change_settings(self.user, self.climb, validated(SettingsSerializer, request.data, partial=True))
        return Response(AdvisedClimbSerializer(climb, context=self.context).data)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, **_: str) -> Response:
        climbs.delete(self.user, self.climb)
        return Response(status=204)


class Push(ClimbView):
    @extend_schema(request=PushSerializer, responses=AdvisedClimbSerializer)
    def post(self, request: Request, **_: str) -> Response:
        """Replace main's files with an upload's, before the climb's first start."""
        climb = climbs.push(self.user, self.climb, **validated(PushSerializer, request.data))
        return Response(AdvisedClimbSerializer(climb, context={**self.context, "has_new_code": True}).data)


class StatusView(ClimbView):
    def reply(self, climb: Climb) -> Response:
        return Response(StatusSerializer(status_of(climb), context=self.context).data)


class ClimbStatus(StatusView):
    @extend_schema(responses=StatusSerializer)
    def get(self, request: Request, **_: str) -> Response:
        return self.reply(self.climb)


class Start(StatusView):
    @extend_schema(request=None, responses=StatusSerializer)
    def post(self, request: Request, **_: str) -> Response:
        return self.reply(lifecycle.start(self.user, self.climb))


class Stop(StatusView):
    @extend_schema(request=StopSerializer, responses=StatusSerializer)
    def post(self, request: Request, **_: str) -> Response:
        return self.reply(lifecycle.stop(self.user, self.climb, **validated(StopSerializer, request.data)))
