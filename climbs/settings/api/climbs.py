"""Climbs: making, listing, changing and deleting them."""

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from autolab.climbs.core import access, uploads
from autolab.climbs.core.api.base import ClimbView, PersonView, Shape, body_chunks, body_size, public_url, validated
from autolab.climbs.models import Climb
from autolab.climbs.progress.api.status import StatusSerializer
from autolab.climbs.progress.queries.status import status_of
from autolab.climbs.settings.actions import climbs, code
from autolab.climbs.settings.api.serializers import NewClimbSerializer, SettingsSerializer, commit_field, folders_field
from autolab.climbs.settings.queries.advice import advice_on_change, advice_on_seeds, advice_on_settings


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
        seeds = advice_on_seeds(climb) if self.context.get("has_new_code") else []
        return [*self.context.get("warnings", []), *advice_on_settings(climb), *seeds]


class UploadSerializer(Shape):
    upload = serializers.CharField()


class PushSerializer(UploadSerializer):
    edited_from = serializers.CharField(help_text="The commit that the uploaded files were edited from.")
    upstream = commit_field(required=False)
    folders = folders_field()


class SyncSerializer(UploadSerializer):
    edited_from = serializers.CharField(help_text="Main's commit.")
    without_gains = serializers.CharField(
        help_text="An upload of the same merge, into the code with none of the gains."
    )
    base = commit_field()
    upstream = commit_field()


def _ignored(request: Request) -> list[str]:
    """A misspelled limit would otherwise seem to have been set."""
    known = {*AdvisedClimbSerializer().fields, *NewClimbSerializer().fields}
    return [f"There is no setting {key[:100]!r}, so it was ignored." for key in request.data if key not in known][:10]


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
        context = {**self.context, "has_new_code": True, "warnings": _ignored(request)}
        return Response(AdvisedClimbSerializer(climb, context=context).data, status=201)


class ClimbDetail(ClimbView):
    @extend_schema(responses=ClimbSerializer)
    def get(self, request: Request, **_: str) -> Response:
        return Response(ClimbSerializer(self.climb, context=self.context).data)

    @extend_schema(request=SettingsSerializer, responses=AdvisedClimbSerializer)
    def patch(self, request: Request, **_: str) -> Response:
        changes = validated(SettingsSerializer, request.data, partial=True)
        climb = climbs.change_settings(self.user, self.climb, changes)
        context = {**self.context, "warnings": [*_ignored(request), *advice_on_change(self.climb, changes)]}
        return Response(AdvisedClimbSerializer(climb, context=context).data)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, **_: str) -> Response:
        climbs.delete(self.user, self.climb)
        return Response(status=204)


class Push(ClimbView):
    @extend_schema(request=PushSerializer, responses=AdvisedClimbSerializer)
    def post(self, request: Request, **_: str) -> Response:
        """Replace main's files with an upload's, before the climb's first start."""
        climb = code.push(self.user, self.climb, **validated(PushSerializer, request.data))
        return Response(AdvisedClimbSerializer(climb, context={**self.context, "has_new_code": True}).data)


class Sync(ClimbView):
    @extend_schema(request=SyncSerializer, responses=AdvisedClimbSerializer)
    def post(self, request: Request, **_: str) -> Response:
        """Replace main's files with an upload that has merged in the team's commits from `base` to `upstream`."""
        climb = code.sync(self.user, self.climb, **validated(SyncSerializer, request.data))
        return Response(AdvisedClimbSerializer(climb, context=self.context).data)
