"""The routes on which nodes claim the agent's commands and report on them."""

from dataclasses import asdict

from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from autolab.climbs.core.api.base import Finite, Shape, body_chunks, validated
from autolab.climbs.fleet.actions import agent_reports, commands
from autolab.climbs.fleet.api.node_protocol import NodeView
from autolab.climbs.models.fields import choices
from autolab.common.files import MAX_FILE_BYTES
from autolab.common.protocol import COMMAND_EXCERPT_BYTES, MAX_FILES_KEPT, CommandEnding


def _texts() -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(max_length=5000), default=list, max_length=MAX_FILES_KEPT)


class CommandClaimSerializer(Shape):
    holding = serializers.ListField(
        child=serializers.CharField(), max_length=2048, help_text="The ids of its commands and sessions."
    )


class KeptFileSerializer(Shape):
    path = serializers.CharField(max_length=500)
    is_executable = serializers.BooleanField(default=False)


class CommandReportSerializer(Shape):
    ending = serializers.ChoiceField(choices(CommandEnding))
    exit_code = serializers.IntegerField(default=None, allow_null=True, min_value=-255, max_value=255)
    duration_s = Finite(default=None, allow_null=True, min_value=0)
    output = serializers.CharField(
        default="", allow_blank=True, trim_whitespace=False, max_length=3 * COMMAND_EXCERPT_BYTES
    )
    notes, written, deleted = _texts(), _texts(), _texts()


class ClaimCommands(NodeView):
    @extend_schema(request=CommandClaimSerializer, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request) -> Response:
        """Claim this node's commands, and its coding agents' sessions.

        Then long-poll `GET /api/v1/node/commands/wait` before claiming again.
        """
        holding = validated(CommandClaimSerializer, request.data)["holding"]
        sessions = agent_reports.claim(self.node, holding) if self.node.agents else []
        orders = commands.claim(self.node, holding)
        return Response({"commands": list(map(asdict, orders)), "sessions": list(map(asdict, sessions))})


class CommandFiles(NodeView):
    max_body_bytes = MAX_FILE_BYTES

    @extend_schema(
        parameters=[KeptFileSerializer],
        request={"application/octet-stream": OpenApiTypes.BINARY},
        responses={204: None},
    )
    def post(self, request: Request, command: str) -> Response:
        """Send back a file that a command wrote, before the command is finished."""
        content = b"".join(body_chunks(request))
        commands.add_file(self.node, command, content, **validated(KeptFileSerializer, request.query_params))
        return Response(status=204)


class FinishCommand(NodeView):
    @extend_schema(request=CommandReportSerializer, responses={204: None})
    def post(self, request: Request, command: str) -> Response:
        commands.finish(self.node, command, **validated(CommandReportSerializer, request.data))
        return Response(status=204)


urlpatterns = [
    path("commands/claim/", ClaimCommands.as_view()),
    path("commands/<slug:command>/files/", CommandFiles.as_view()),
    path("commands/<slug:command>/finish/", FinishCommand.as_view()),
]
