"""The routes on which a node reports a coding agent's session. They take that session's token and no other."""

import json
from typing import Any

from django.contrib.auth.models import AnonymousUser
from django.urls import path
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import authentication, exceptions, serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from autolab.climbs.core.api.base import Finite, Shape, body_chunks, validated
from autolab.climbs.fleet.actions import agent_reports
from autolab.climbs.fleet.api.commands import KeptFileSerializer
from autolab.climbs.models import AgentSession
from autolab.climbs.models.fields import choices
from autolab.common.files import MAX_FILE_BYTES
from autolab.common.protocol import MAX_ENTRIES, MAX_ENTRY_CHARACTERS, MAX_FILES_KEPT, SessionEnding


def _text(max_length: int) -> serializers.CharField:
    return serializers.CharField(default="", allow_blank=True, trim_whitespace=False, max_length=max_length)


def _paths(help_text: str) -> serializers.ListField:
    child = serializers.CharField(max_length=500)
    return serializers.ListField(child=child, default=list, max_length=MAX_FILES_KEPT, help_text=help_text)


def _tokens() -> serializers.IntegerField:
    return serializers.IntegerField(default=0, min_value=0, max_value=2**31 - 1)


class TranscriptEntrySerializer(Shape):
    number = serializers.IntegerField(min_value=0, max_value=MAX_ENTRIES)
    kind = serializers.CharField(max_length=20, help_text="message, tool, or note for what AutoLab told it.")
    text, output = _text(MAX_ENTRY_CHARACTERS), _text(MAX_ENTRY_CHARACTERS)
    has_failed = serializers.BooleanField(default=False)


class AgentUsageSerializer(Shape):
    cost_usd = Finite(default=None, allow_null=True, min_value=0, max_value=10**6)
    input_tokens, output_tokens, cache_read_tokens, cache_write_tokens = _tokens(), _tokens(), _tokens(), _tokens()


class AgentRequestSerializer(Shape):
    number = serializers.IntegerField(min_value=1, max_value=2**31 - 1)
    tool = _text(200)
    text = _text(1_000_000)
    changed = _paths("The files that differ from the checkout, each of which has been sent.")
    deleted = _paths("The checkout's files that are gone.")
    unsent = _paths("Files that differ, and are too large, too many or not ordinary files.")

    def validate(self, given: dict[str, Any]) -> dict[str, Any]:
        """`text` is a tool's arguments as JSON, or with no tool the agent's plain reply."""
        try:
            json.loads(given["text"] if given["tool"] else "{}")
        except (ValueError, RecursionError) as error:
            raise serializers.ValidationError("A tool's arguments must be JSON.") from error
        return given


class SessionEndSerializer(Shape):
    ending = serializers.ChoiceField(choices(SessionEnding))
    detail = _text(1000)
    resets_at = serializers.DateTimeField(default=None, allow_null=True)


class SessionReportSerializer(Shape):
    entries = serializers.ListField(child=TranscriptEntrySerializer(), default=list, max_length=MAX_ENTRIES + 1)
    usage = AgentUsageSerializer(default=None, allow_null=True)
    request = AgentRequestSerializer(default=None, allow_null=True)
    ended = SessionEndSerializer(default=None, allow_null=True)


class SessionTokenAuthentication(authentication.BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[AnonymousUser, AgentSession]:
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        session = agent_reports.session_for((request.parser_context or {})["kwargs"]["session"], token)
        if session is None:
            raise exceptions.AuthenticationFailed("This is not the token of that session, or the session is over.")
        return AnonymousUser(), session

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class SessionTokenScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = SessionTokenAuthentication
    name = "session_token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class SessionView(APIView):
    authentication_classes = (SessionTokenAuthentication,)
    permission_classes = ()

    @property
    def session(self) -> AgentSession:
        assert isinstance(self.request.auth, AgentSession)
        return self.request.auth


class ReportSession(SessionView):
    @extend_schema(request=SessionReportSerializer, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request, **_: str) -> Response:
        """Report what the agent has done. The reply has the step's latest `answer`, and the session's `ending`."""
        session = agent_reports.report(self.session, **validated(SessionReportSerializer, request.data))
        return Response({"answer": session.answer, "ending": session.ending})


class SessionFiles(SessionView):
    max_body_bytes = MAX_FILE_BYTES

    @extend_schema(
        parameters=[KeptFileSerializer],
        request={"application/octet-stream": OpenApiTypes.BINARY},
        responses={204: None},
    )
    def post(self, request: Request, **_: str) -> Response:
        """Send a file that the agent has changed, before the request that names it."""
        content = b"".join(body_chunks(request))
        agent_reports.add_file(self.session, content, **validated(KeptFileSerializer, request.query_params))
        return Response(status=204)


urlpatterns = [
    path("agent-sessions/<slug:session>/report/", ReportSession.as_view()),
    path("agent-sessions/<slug:session>/files/", SessionFiles.as_view()),
]
