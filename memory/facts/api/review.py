"""Proposals, and a person's decisions on them."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from autolab.climbs.core.api.base import PersonView, Shape, validated
from autolab.memory.facts import queries
from autolab.memory.facts.actions import reviewing
from autolab.memory.facts.api.documents import FactSerializer, StatementSerializer


class ProposalSerializer(StatementSerializer):
    scope = serializers.CharField(source="scope_name")
    project = serializers.CharField(source="climb", allow_null=True)
    subject = serializers.CharField()
    replaces = serializers.CharField(source="replaces.text", allow_null=True)
    reason = serializers.CharField()
    origin = serializers.CharField()


class AcceptSerializer(Shape):
    text = serializers.CharField(required=False, help_text="Your own wording, in place of the proposed one.")


class Proposals(PersonView):
    @extend_schema(responses=ProposalSerializer(many=True))
    def get(self, request: Request) -> Response:
        return Response(ProposalSerializer(queries.waiting_for(self.user), many=True, context=self.context).data)


class Accept(PersonView):
    @extend_schema(request=AcceptSerializer, responses=FactSerializer)
    def post(self, request: Request, proposal: str) -> Response:
        found = queries.proposal_for(self.user, proposal)
        fact = reviewing.accept(self.user, found, **validated(AcceptSerializer, request.data))
        return Response(FactSerializer(fact, context=self.context).data)


class Reject(PersonView):
    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request, proposal: str) -> Response:
        """It will not be proposed again for 30 days."""
        reviewing.reject(self.user, queries.proposal_for(self.user, proposal))
        return Response(status=204)
