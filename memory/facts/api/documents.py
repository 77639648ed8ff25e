"""Facts and their documents."""

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from autolab.climbs.core.api.base import ClimbView, PersonView, Shape, public_url, validated
from autolab.memory.facts import history, preview, queries
from autolab.memory.facts.actions import forgetting, writing
from autolab.memory.facts.models import Category, Document, Fact, Statement
from autolab.memory.facts.models.scopes import Scope


class StatementSerializer(Shape):
    id = serializers.CharField()
    text = serializers.CharField()
    category = serializers.CharField()
    source = serializers.CharField(help_text="person, conversation, tool or import.")  # type: ignore[assignment]
    author = serializers.CharField(source="author.username", allow_null=True)
    stated_at = serializers.DateTimeField()
    message_url = serializers.SerializerMethodField()

    def get_message_url(self, statement: Statement) -> str | None:
        message = queries.visible_message(self.context["request"].user, statement.message)
        return public_url(self.context, message.get_absolute_url()) if message else None


class FactSerializer(StatementSerializer):
    scope = serializers.CharField(source="document.scope_name", help_text="account or climb.")
    subject = serializers.CharField(source="document.subject")
    document = serializers.CharField(source="document_id")


class NewFactSerializer(Shape):
    text = serializers.CharField()
    category = serializers.ChoiceField(Category.choices)
    subject = serializers.CharField(default="", allow_blank=True, max_length=200)


class CorrectionSerializer(Shape):
    text = serializers.CharField()
    old_text = serializers.CharField(required=False, help_text="What you saw. If that has changed, this is refused.")


class FactQuerySerializer(Shape):
    search = serializers.CharField(required=False, max_length=1000, help_text="Only the matches, best first.")


class DiffLineSerializer(Shape):
    sign = serializers.CharField()
    text = serializers.CharField()


class VersionSerializer(Shape):
    version = serializers.IntegerField(source="change.version")
    kind = serializers.CharField(source="change.kind")
    actor = serializers.CharField(source="change.actor.username", allow_null=True)
    created_at = serializers.DateTimeField(source="change.created_at")
    diff = DiffLineSerializer(many=True, help_text="From the present text to this version's.")


class DocumentSerializer(Shape):
    id = serializers.CharField(source="document.id")
    path = serializers.CharField(source="document.path")
    read_at = serializers.DateTimeField(source="document.read_at", allow_null=True)
    facts = FactSerializer(many=True)
    history = VersionSerializer(many=True)


class ItemSerializer(Shape):
    text = serializers.CharField()
    id = serializers.CharField(help_text="The id of the message, thread or proposal, if it is one.")


class SectionSerializer(Shape):
    kind = serializers.CharField(help_text=f"One of: {', '.join(preview.HEADINGS)}.")
    heading = serializers.CharField()
    items = ItemSerializer(many=True)


class RestoreSerializer(Shape):
    version = serializers.IntegerField()


class AccountView(PersonView):
    @property
    def scope(self) -> Scope:
        return self.user


class InClimb(ClimbView):
    @property
    def scope(self) -> Scope:
        return self.climb


class AccountFacts(AccountView):
    @property
    def facts(self) -> QuerySet[Fact]:
        return queries.facts_in([self.scope, self.user])

    @extend_schema(operation_id="facts_list", parameters=[FactQuerySerializer], responses=FactSerializer(many=True))
    def get(self, request: Request, **_: str) -> Response:
        """Your account's facts and, under a climb, the climb's too."""
        facts, query = queries.with_messages(self.facts), validated(FactQuerySerializer, request.query_params)
        listed = queries.search(facts, query["search"]) if query else facts
        return Response(FactSerializer(listed, many=True, context=self.context).data)

    @extend_schema(request=NewFactSerializer, responses={200: FactSerializer, 201: FactSerializer})
    def post(self, request: Request, **_: str) -> Response:
        """The status is 200 if memory already held it."""
        fact, is_new = writing.add(self.user, self.scope, **validated(NewFactSerializer, request.data))
        return Response(FactSerializer(fact, context=self.context).data, status=201 if is_new else 200)


@extend_schema_view(get=extend_schema(operation_id="climbs_facts_list"))
class ClimbFacts(InClimb, AccountFacts):
    pass


class FactDetail(PersonView):
    @extend_schema(request=CorrectionSerializer, responses=FactSerializer)
    def put(self, request: Request, fact: str) -> Response:
        found = queries.fact_for(self.user, fact)
        corrected = writing.correct(self.user, found, **validated(CorrectionSerializer, request.data))
        return Response(FactSerializer(corrected, context=self.context).data)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, fact: str) -> Response:
        """Forget it, with every earlier value."""
        forgetting.forget(self.user, queries.fact_for(self.user, fact))
        return Response(status=204)


class ForgetPreview(PersonView):
    @extend_schema(responses=SectionSerializer(many=True))
    def get(self, request: Request, fact: str) -> Response:
        """Everything that forgetting this fact would change."""
        found = queries.fact_for(self.user, fact)
        traces = forgetting.traces_for(self.user, found.document, [found])
        return Response(SectionSerializer(preview.preview(self.user, traces), many=True).data)


class DocumentView(PersonView):
    @property
    def document(self) -> Document:
        return queries.document_for(self.user, self.kwargs["document"])

    def shown(self) -> Response:
        document = self.document
        facts = queries.with_messages(queries.live_facts([document]))
        parts = {"document": document, "facts": facts, "history": history.versions_of(document)}
        return Response(DocumentSerializer(parts, context=self.context).data)


class DocumentDetail(DocumentView):
    @extend_schema(responses=DocumentSerializer)
    def get(self, request: Request, **_: str) -> Response:
        return self.shown()

    @extend_schema(responses={204: None})
    def delete(self, request: Request, **_: str) -> Response:
        """Forget all of its facts."""
        forgetting.delete(self.user, self.document)
        return Response(status=204)


class Restore(DocumentView):
    @extend_schema(request=RestoreSerializer, responses=DocumentSerializer)
    def post(self, request: Request, **_: str) -> Response:
        writing.restore(self.user, self.document, validated(RestoreSerializer, request.data)["version"])
        return self.shown()
