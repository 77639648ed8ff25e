"""A climb's conversations."""

from django.urls import path
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from autolab.climbs.chat.actions import messages, threads
from autolab.climbs.core import access
from autolab.climbs.core.api.base import ClimbView, PageSerializer, Shape, page_of, validated
from autolab.climbs.models import Message, Thread


class ActionSerializer(Shape):
    kind = serializers.CharField()
    id = serializers.CharField(help_text="The id of the job, memory, fact or message that it made or changed.")
    text = serializers.CharField()
    readers = serializers.CharField(required=False, help_text="Who could read the fact, when it was saved.")


class DocumentUsedSerializer(Shape):
    id = serializers.CharField(help_text="The id of a document of facts.")
    path = serializers.CharField()
    how = serializers.CharField(help_text="`loaded` with the prompt, or `read` while answering.")


class MessageSerializer(serializers.ModelSerializer[Message]):
    author = serializers.CharField(source="author.username", allow_null=True)
    steering_text = serializers.CharField(help_text="What the agent's steps read of it as direction, if anything.")
    actions = ActionSerializer(many=True)
    documents_used = DocumentUsedSerializer(many=True)

    class Meta:
        model = Message
        fields = [
            "id",
            "thread",
            "by",
            "author",
            "text",
            "steers",
            "steering_text",
            "meaning",
            "is_muted",
            "reply_to",
            "actions",
            "documents_used",
            "created_at",
        ]


class AskedSerializer(MessageSerializer):
    reply = MessageSerializer(allow_null=True, default=None, help_text="Null until the agent has answered.")

    class Meta(MessageSerializer.Meta):
        fields = [*MessageSerializer.Meta.fields, "draft", "reply"]


class TextSerializer(Shape):
    text = serializers.CharField(max_length=messages.MAX_CHARACTERS)


class ThreadSerializer(serializers.ModelSerializer[Thread]):
    is_private = serializers.BooleanField(read_only=True)

    class Meta:
        model = Thread
        fields = ["id", "title", "is_private", "uses_memory", "parent", "created_at", "active_at"]
        read_only_fields = ["parent", "active_at"]


class BranchSerializer(Shape):
    at = serializers.CharField(required=False, help_text="The last message to copy. By default, the latest.")


class Say(ClimbView):
    @extend_schema(request=TextSerializer, responses={201: MessageSerializer})
    def post(self, request: Request, **_: str) -> Response:
        """Steer the agent. The message gets no reply."""
        message = messages.say(self.user, self.climb, **validated(TextSerializer, request.data))
        return Response(MessageSerializer(message).data, status=201)


class ThreadView(ClimbView):
    @property
    def thread(self) -> Thread:
        """The thread in the URL, or the shared thread if the URL has none."""
        named = self.kwargs.get("thread")
        return access.thread_for(self.user, self.climb, named) if named else threads.shared(self.climb)


class Messages(ThreadView):
    @extend_schema(
        operation_id="climbs_messages_list", parameters=[PageSerializer], responses=MessageSerializer(many=True)
    )
    def get(self, request: Request, **_: str) -> Response:
        """Newest first."""
        page = page_of(self.thread.messages.select_related("author").reverse(), request)
        return Response(MessageSerializer(page, many=True).data)

    @extend_schema(request=TextSerializer, responses={201: AskedSerializer})
    def post(self, request: Request, **_: str) -> Response:
        """Chat with the agent. Poll the message for its `reply`, or for the `draft` while that is being written."""
        message = messages.ask(self.user, self.climb, thread=self.thread, **validated(TextSerializer, request.data))
        return Response(AskedSerializer(message).data, status=201)


@extend_schema_view(get=extend_schema(operation_id="climbs_threads_messages_list"))
class ThreadMessages(Messages):
    pass


class MessageDetail(ClimbView):
    @extend_schema(responses=AskedSerializer)
    def get(self, request: Request, message: str, **_: str) -> Response:
        return Response(AskedSerializer(access.message_for(self.user, self.climb, message)).data)


class Threads(ClimbView):
    @extend_schema(operation_id="climbs_threads_list", responses=ThreadSerializer(many=True))
    def get(self, request: Request, **_: str) -> Response:
        """The shared thread, and then your private ones."""
        private = self.climb.threads.filter(owner=self.user)
        return Response(ThreadSerializer([threads.shared(self.climb), *private], many=True).data)

    @extend_schema(request=ThreadSerializer, responses={201: ThreadSerializer})
    def post(self, request: Request, **_: str) -> Response:
        """Start a private thread."""
        thread = threads.start(self.user, self.climb, **validated(ThreadSerializer, request.data))
        return Response(ThreadSerializer(thread).data, status=201)


class ThreadDetail(ThreadView):
    @extend_schema(responses={204: None})
    def delete(self, request: Request, **_: str) -> Response:
        threads.delete(self.thread)
        return Response(status=204)


class Branches(ThreadView):
    @extend_schema(request=BranchSerializer, responses={201: ThreadSerializer})
    def post(self, request: Request, **_: str) -> Response:
        thread, at = self.thread, validated(BranchSerializer, request.data).get("at")
        last = access.by_prefix(thread.messages.all(), at, "message", "autolab open") if at else None
        return Response(ThreadSerializer(threads.branch(self.user, thread, last)).data, status=201)


urlpatterns = [
    path("say/", Say.as_view()),
    path("messages/", Messages.as_view()),
    path("messages/<str:message>/", MessageDetail.as_view()),
    path("threads/", Threads.as_view()),
    path("threads/<str:thread>/", ThreadDetail.as_view()),
    path("threads/<str:thread>/messages/", ThreadMessages.as_view()),
    path("threads/<str:thread>/branches/", Branches.as_view()),
]
