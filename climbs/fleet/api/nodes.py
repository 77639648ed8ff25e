"""The routes that list, register, attach, drain and remove nodes."""

from collections.abc import Iterable
from typing import Any

from django.conf import settings
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from autolab import __version__
from autolab.climbs.core import access
from autolab.climbs.core.api.base import ClimbView, Finite, PersonView, Shape, public_url, validated
from autolab.climbs.core.errors import Outdated
from autolab.climbs.fleet.actions import nodes
from autolab.climbs.fleet.queries.dispatch import attachments_with_load
from autolab.climbs.fleet.queries.obstacles import why_unavailable
from autolab.climbs.fleet.queries.shared_nodes import drained_with
from autolab.climbs.models import Attachment, Climb, Node, Role, User
from autolab.climbs.models.fields import choices
from autolab.common import protocol
from autolab.common.errors import Refused
from autolab.common.keys import AGENT_NAME
from autolab.common.protocol import Confinement


def _names(help_text: str = "", source: str | None = None) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(), help_text=help_text, source=source)


class NodeSerializer(Shape):
    id = serializers.CharField(source="node.id")
    name = serializers.CharField(source="node.name")
    owner = serializers.CharField(source="node.owner.username")
    online = serializers.BooleanField(source="node.is_online")
    state = serializers.CharField(help_text="online, offline, drained, set_aside or held_back.")
    problem = serializers.SerializerMethodField()
    slots = serializers.IntegerField(source="node.slots")
    busy = serializers.IntegerField(help_text="Slots in use.")
    labels = _names(source="node.labels")
    cpu = serializers.CharField(source="node.cpu")
    gpus = serializers.DictField(child=serializers.CharField(), source="node.gpus")
    taken_gpus = _names("The GPUs that someone else is using.", "node.taken_gpus")
    shell = serializers.CharField(
        source="node.shell", help_text="How it confines the agent's commands. Empty if it takes none."
    )
    runs = serializers.CharField(source="confinement", help_text="unconfined, confined by SANDBOX, or cannot confine.")
    agents = _names("The coding agents that it offers as models.", "node.agents")
    seen_at = serializers.DateTimeField(source="node.seen_at", allow_null=True)

    def get_problem(self, attachment: Attachment) -> str:
        found = why_unavailable(attachment) if attachment.node.is_online else ""
        return found and f"It {found}"


class AttachSerializer(Shape):
    name = serializers.CharField(max_length=100)


class AttachedSerializer(AttachSerializer):
    coders = _names("Who can run code on this node.")


class MachineSerializer(AttachSerializer):
    protocol = serializers.IntegerField()
    identity = serializers.CharField(max_length=64, help_text="Random, and the same each time this node registers.")
    slots = serializers.IntegerField(min_value=0, max_value=1024)
    labels = serializers.ListField(child=serializers.CharField(max_length=100), max_length=100)
    cpu = serializers.CharField(max_length=150)
    gpus = serializers.DictField(child=serializers.CharField(max_length=150))
    lasts_s = Finite(
        min_value=0, max_value=10**9, allow_null=True, default=None, help_text="Seconds until its allocation ends."
    )
    shell = serializers.ChoiceField(choices(Confinement), allow_blank=True, default="")
    sandbox = serializers.ChoiceField(
        [Confinement.BUBBLEWRAP.value, Confinement.LANDLOCK.value], allow_blank=True, default=""
    )
    confines_all = serializers.BooleanField(default=False)
    agents = serializers.ListField(
        child=serializers.RegexField(rf"\A{AGENT_NAME.pattern}\Z"), default=list, max_length=20
    )
    agent_slots = serializers.IntegerField(min_value=0, max_value=64, default=0)

    def validate(self, facts: dict[str, Any]) -> dict[str, Any]:
        if not (facts["slots"] or facts["agents"]):
            raise serializers.ValidationError({"slots": "A node that offers no coding agent needs at least one slot."})
        return facts

    def to_internal_value(self, data: Any) -> Any:
        """Check the protocol version first, because a node with another version may send different fields."""
        version = data.get("protocol") if isinstance(data, dict) else None
        if isinstance(version, int) and version < protocol.OLDEST_VERSION:
            raise Outdated
        if isinstance(version, int) and version > protocol.VERSION:
            raise Refused(f"This node is too new for the server. Upgrade the server, or install AutoLab {__version__}.")
        return super().to_internal_value(data)

    def validate_gpus(self, gpus: dict[str, str]) -> dict[str, str]:
        if len(gpus) > 1024 or not all(len(name) <= 100 and name.isprintable() for name in gpus):
            raise serializers.ValidationError("Name each GPU by its index or UUID.")
        return gpus


class RegistrationSerializer(MachineSerializer):
    projects = serializers.ListField(child=serializers.CharField(), allow_empty=False, max_length=100)


class JoinSerializer(MachineSerializer):
    join_token = serializers.CharField(source="secret", max_length=200)


class RegisteredSerializer(Shape):
    token = serializers.CharField()
    heartbeat_s = serializers.FloatField()
    coders = _names("Who can run code on this node.")
    projects = serializers.DictField(child=_names(), help_text="Each climb that it serves, with its data paths.")
    confined = _names("The climbs that confine their runs.")
    drained = serializers.BooleanField()


class JoinTokenSerializer(Shape):
    url = serializers.CharField(help_text="The server's URL.")
    join_token = serializers.CharField()
    expires_at = serializers.DateTimeField()


def _who_can_run_code(climbs: Iterable[Climb]) -> list[str]:
    coders = User.objects.filter(memberships__climb__in=climbs, memberships__role__in=Role.RESEARCHER.and_above())
    return sorted(set(coders.values_list("username", flat=True)))


def _registered(node: Node, token: str) -> Response:
    climbs = list(node.climbs.select_related("owner"))
    reply = {"token": token, "heartbeat_s": settings.HEARTBEAT_S, "coders": _who_can_run_code(climbs)}
    reply |= {"projects": {str(climb): climb.data for climb in climbs}}
    reply |= {"confined": [str(climb) for climb in climbs if climb.confine]}
    return Response(reply | {"drained": node.attachments.filter(is_drained=True).exists()}, status=201)


class Registration(PersonView):
    @extend_schema(request=RegistrationSerializer, responses={201: RegisteredSerializer})
    def post(self, request: Request) -> Response:
        facts = validated(RegistrationSerializer, request.data)
        climbs = [access.climb_for(self.user, project) for project in facts.pop("projects")]
        return _registered(*nodes.register(self.user, climbs, **facts))


class Join(APIView):
    authentication_classes = ()
    permission_classes = ()

    @extend_schema(request=JoinSerializer, responses={201: RegisteredSerializer})
    def post(self, request: Request) -> Response:
        """Register a node with a join token instead of a personal token."""
        return _registered(*nodes.join(**validated(JoinSerializer, request.data)))


class JoinTokens(ClimbView):
    @extend_schema(request=None, responses={201: JoinTokenSerializer})
    def post(self, request: Request, **_: str) -> Response:
        token, secret = nodes.issue_join_token(self.user, self.climb)
        url = public_url(self.context, "/").rstrip("/")
        return Response({"url": url, "join_token": secret, "expires_at": token.expires_at}, status=201)


class ClimbNodes(ClimbView):
    @extend_schema(responses=NodeSerializer(many=True))
    def get(self, request: Request, **_: str) -> Response:
        return Response(NodeSerializer(attachments_with_load(self.climb), many=True).data)

    @extend_schema(request=AttachSerializer, responses={201: AttachedSerializer})
    def post(self, request: Request, **_: str) -> Response:
        """Have one of your nodes serve this climb too."""
        attachment = nodes.attach(self.user, self.climb, **validated(AttachSerializer, request.data))
        return Response({"name": attachment.node.name, "coders": _who_can_run_code([self.climb])}, status=201)


class NodeView(ClimbView):
    @property
    def attachment(self) -> Attachment:
        node = access.by_prefix(self.climb.nodes.all(), self.kwargs["node"], "node", "autolab nodes")
        return self.climb.attachments.get(node=node)


class NodeDetail(NodeView):
    @extend_schema(responses={204: None})
    def delete(self, request: Request, **_: str) -> Response:
        nodes.detach(self.user, self.attachment)
        return Response(status=204)


class DrainingSerializer(Shape):
    other_climbs = serializers.ListField(child=serializers.CharField())


class Drain(NodeView):
    @extend_schema(responses=DrainingSerializer)
    def get(self, request: Request, **_: str) -> Response:
        """The other climbs that lose the node too if you drain it. They do if it is yours."""
        return Response({"other_climbs": drained_with(self.user, self.climb).get(self.attachment.node_id, [])})

    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request, **_: str) -> Response:
        nodes.set_drained(self.user, self.attachment, True)
        return Response(status=204)


class Resume(NodeView):
    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request, **_: str) -> Response:
        """Let a node that is drained or set aside take runs again."""
        nodes.set_drained(self.user, self.attachment, False)
        return Response(status=204)
