"""A climb's conversation."""

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from autolab.climbs import access
from autolab.climbs.actions import messages
from autolab.climbs.api.base import ClimbView, PageSerializer, Shape, page_of, validated
from autolab.climbs.models import Message

MAX_CHARACTERS = 4000


class ActionSerializer(Shape):
    kind = serializers.CharField()
    id = serializers.CharField(help_text="Of the job, memory or message that it made or changed.")
    text = serializers.CharField()


class MessageSerializer(serializers.ModelSerializer[Message]):
    author = serializers.CharField(source="author.username", allow_null=True)
    actions = ActionSerializer(many=True)

    class Meta:
        model = Message
        fields = ["id", "by", "author", "text", "steers", "reply_to", "actions", "created_at"]


class AskedSerializer(MessageSerializer):
    reply = MessageSerializer(allow_null=True, default=None, help_text="Null until the agent has answered.")

    class Meta(MessageSerializer.Meta):
        fields = [*MessageSerializer.Meta.fields, "reply"]


class TextSerializer(Shape):
    text = serializers.CharField(max_length=MAX_CHARACTERS)


class Say(ClimbView):
    @extend_schema(request=TextSerializer, responses={201: MessageSerializer})
    def post(self, request: Request, **_: str) -> Response:
        """Steer the agent. It gets no reply."""
        message = messages.say(self.user, self.climb, **validated(TextSerializer, request.data))
        return Response(MessageSerializer(message).data, status=201)


class Messages(ClimbView):
    @extend_schema(
        operation_id="climbs_messages_list", parameters=[PageSerializer], responses=MessageSerializer(many=True)
    )
    def get(self, request: Request, **_: str) -> Response:
        """Newest first."""
        page = page_of(self.climb.messages.select_related("author").reverse(), request)
        return Response(MessageSerializer(page, many=True).data)

    @extend_schema(request=TextSerializer, responses={201: AskedSerializer})
    def post(self, request: Request, **_: str) -> Response:
        """Chat with the agent. Read the message again to get its reply."""
        message = messages.ask(self.user, self.climb, **validated(TextSerializer, request.data))
        return Response(AskedSerializer(message).data, status=201)


class MessageDetail(ClimbView):
    @extend_schema(responses=AskedSerializer)
    def get(self, request: Request, message: str, **_: str) -> Response:
        return Response(AskedSerializer(access.message_for(self.climb, message)).data)


urlpatterns = [
    path("say/", Say.as_view()),
    path("messages/", Messages.as_view()),
    path("messages/<str:message>/", MessageDetail.as_view()),
]
