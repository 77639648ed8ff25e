"""Nodes, as people see and attach them."""

from django.conf import settings
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from autolab import __version__
from autolab.climbs import access
from autolab.climbs.actions import nodes
from autolab.climbs.api.base import ClimbView, PersonView, Shape, validated
from autolab.climbs.models import Node, Role, User
from autolab.climbs.queries.dispatch import nodes_with_load
from autolab.common import protocol
from autolab.common.errors import Refused


class NodeSerializer(serializers.ModelSerializer[Node]):
    owner = serializers.CharField(source="owner.username")
    online = serializers.BooleanField(source="is_online")
    busy = serializers.IntegerField(help_text="Slots in use.")
    labels = serializers.ListField(child=serializers.CharField())
    gpus = serializers.DictField(child=serializers.CharField())

    class Meta:
        model = Node
        fields = ["id", "name", "owner", "online", "slots", "busy", "labels", "cpu", "gpus", "seen_at"]


class RegistrationSerializer(Shape):
    protocol = serializers.IntegerField()
    name = serializers.CharField(max_length=100)
    projects = serializers.ListField(child=serializers.CharField(), allow_empty=False, max_length=100)
    machine = serializers.CharField(max_length=64)
    slots = serializers.IntegerField(min_value=1, max_value=1024)
    labels = serializers.ListField(child=serializers.CharField(max_length=100), max_length=100)
    cpu = serializers.CharField(max_length=150)
    gpus = serializers.DictField(child=serializers.CharField(max_length=150))


class RegisteredSerializer(Shape):
    token = serializers.CharField()
    heartbeat_s = serializers.FloatField()
    coders = serializers.ListField(child=serializers.CharField(), help_text="Who can run code on this node.")


class Registration(PersonView):
    @extend_schema(request=RegistrationSerializer, responses={201: RegisteredSerializer})
    def post(self, request: Request) -> Response:
        facts = validated(RegistrationSerializer, request.data)
        if facts.pop("protocol") != protocol.VERSION:
            raise Refused(f"This node and the server differ in version. Install AutoLab {__version__} on the node.")
        climbs = [access.climb_for(self.user, project) for project in facts.pop("projects")]
        _, token = nodes.register(self.user, facts.pop("name"), climbs, facts)
        coders = User.objects.filter(memberships__climb__in=climbs, memberships__role__in=Role.RESEARCHER.and_above())
        names = sorted(set(coders.values_list("username", flat=True)))
        return Response({"token": token, "heartbeat_s": settings.HEARTBEAT_S, "coders": names}, status=201)


class ClimbNodes(ClimbView):
    @extend_schema(responses=NodeSerializer(many=True))
    def get(self, request: Request, **_: str) -> Response:
        return Response(NodeSerializer(nodes_with_load(self.climb), many=True).data)
