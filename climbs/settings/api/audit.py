"""The routes for the audit log."""

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from autolab.climbs.core.api.base import ClimbView, PageSerializer, PersonView, page_of, validated
from autolab.climbs.models import Event
from autolab.climbs.settings.queries import audit


class AuditQuerySerializer(PageSerializer):
    topic = serializers.ChoiceField(list(audit.ACTIONS), default="")


class AuditEntrySerializer(serializers.ModelSerializer[Event]):
    actor = serializers.CharField(allow_null=True, help_text="Unset for AutoLab itself and the server's command line.")
    project = serializers.CharField(source="climb", allow_null=True)
    action = serializers.SerializerMethodField(help_text="The kind, in words.")

    class Meta:
        model = Event
        fields = ["id", "created_at", "actor", "project", "kind", "action", "text"]

    def get_action(self, event: Event) -> str:
        return audit.WORDS[event.kind]


_listing = extend_schema(parameters=[AuditQuerySerializer], responses=AuditEntrySerializer(many=True))


def _topic(request: Request) -> str:
    return str(validated(AuditQuerySerializer, request.query_params)["topic"])


def _list(events: QuerySet[Event], request: Request) -> Response:
    return Response(AuditEntrySerializer(page_of(events, request), many=True).data)


class ClimbAudit(ClimbView):
    @_listing
    def get(self, request: Request, **_: str) -> Response:
        """Who changed the climb's settings, roles, secrets and main, newest first."""
        return _list(audit.of_climb(self.climb, _topic(request)), request)


class ServerAudit(PersonView):
    @_listing
    def get(self, request: Request) -> Response:
        """For site admins: the same for every climb, and the changes to accounts."""
        return _list(audit.of_server(self.user, _topic(request)), request)
