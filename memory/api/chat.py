"""The chat's routes that also change memory: deciding on an offer, and stopping a message from steering."""

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from autolab.climbs.chat.api import MessageSerializer
from autolab.climbs.chat.queries.steering import steering_in
from autolab.climbs.core import access
from autolab.climbs.core.api.base import ClimbView, Shape, validated
from autolab.memory import offers
from autolab.memory.facts.actions import withholding


class DecisionSerializer(Shape):
    confirm = serializers.BooleanField(help_text="True does it, for every member to see. False declines it.")


class Offer(ClimbView):
    @extend_schema(request=DecisionSerializer, responses=MessageSerializer)
    def post(self, request: Request, reply: str, offer: str, **_: str) -> Response:
        """Decide on an action of the kind `offered`, in a reply in one of your private threads."""
        found = access.message_for(self.user, self.climb, reply)
        is_confirmed = validated(DecisionSerializer, request.data)["confirm"]
        return Response(MessageSerializer(offers.decide(self.user, found, offer, is_confirmed=is_confirmed)).data)


class Steering(ClimbView):
    @extend_schema(operation_id="climbs_steering_list", responses=MessageSerializer(many=True))
    def get(self, request: Request, **_: str) -> Response:
        """The messages that steer the agent, oldest first."""
        return Response(MessageSerializer(steering_in(self.climb), many=True).data)


class SteeringDetail(ClimbView):
    @extend_schema(responses={204: None})
    def delete(self, request: Request, message: str, **_: str) -> Response:
        """Stop a message from steering. It stays in the shared thread."""
        found = access.by_prefix(steering_in(self.climb), message, "steering message", "autolab steering")
        withholding.stop_steering(self.user, found)
        return Response(status=204)


urlpatterns = [
    path("messages/<str:reply>/offers/<str:offer>/", Offer.as_view()),
    path("steering/", Steering.as_view()),
    path("steering/<str:message>/", SteeringDetail.as_view()),
]
