"""A climb's members."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from autolab.climbs.core.api.base import ClimbView, validated
from autolab.climbs.models import Membership, Role
from autolab.climbs.settings.actions import members


class MemberSerializer(serializers.ModelSerializer[Membership]):
    username = serializers.CharField(source="user.username", read_only=True)

    class Meta:
        model = Membership
        fields = ["username", "role"]


class ChangedMemberSerializer(MemberSerializer):
    warnings = serializers.ListField(child=serializers.CharField(), read_only=True, default=list)

    class Meta(MemberSerializer.Meta):
        fields = [*MemberSerializer.Meta.fields, "warnings"]


class Members(ClimbView):
    @extend_schema(responses=MemberSerializer(many=True))
    def get(self, request: Request, **_: str) -> Response:
        return Response(MemberSerializer(self.climb.memberships.select_related("user"), many=True).data)


class MemberDetail(ClimbView):
    @extend_schema(request=MemberSerializer, responses=ChangedMemberSerializer)
    def put(self, request: Request, username: str, **_: str) -> Response:
        role = Role(validated(MemberSerializer, request.data)["role"])
        is_new = not self.climb.memberships.filter(user__username=username).exists()
        loss = members.demotion(self.climb, username, role)
        member = MemberSerializer(members.set_role(self.user, self.climb, username, role)).data
        warnings = members.warnings_for_adding(self.climb) if is_new else [loss] if loss else []
        return Response({**member, "warnings": warnings})

    @extend_schema(responses={204: None})
    def delete(self, request: Request, username: str, **_: str) -> Response:
        members.remove(self.user, self.climb, username)
        return Response(status=204)
