"""What is remembered, by scope and category."""

from typing import Any

from django.db.models import Count, OuterRef, Q, QuerySet, Subquery
from django.http import HttpResponse

from autolab.climbs.core import access
from autolab.climbs.core.api.base import validated
from autolab.climbs.models import Climb
from autolab.memory.facts import queries
from autolab.memory.facts.actions import switching, writing
from autolab.memory.facts.api.documents import NewFactSerializer
from autolab.memory.facts.models import Category, Document, Fact
from autolab.memory.facts.models.scopes import Scope
from autolab.site.pages.base import ClimbPage
from autolab.site.pages.facts.base import FactsPage, download


def by_category(scope: Scope) -> list[tuple[str, list[Document]]]:
    first = Fact.objects.filter(document=OuterRef("pk")).exclude(text="").values("text")[:1]
    counted = queries.with_counts(queries.documents_in([scope]))
    documents: list[Document] = list(counted.annotate(opening=Subquery(first)))
    groups = ((label, [d for d in documents if d.category == category]) for category, label in Category.choices)
    return [(label, members) for label, members in groups if members]


class Listing(FactsPage):
    @property
    def scope(self) -> Scope:
        """The scope that this page's forms apply to."""
        return self.user

    def account_documents(self) -> list[tuple[str, list[Document]]]:
        return by_category(self.user)

    def do_add(self) -> None:
        given = validated(NewFactSerializer, self.typed("text", "category", "subject"))
        fact, is_new = writing.add(self.user, self.scope, **given)
        self.say(f"{'Saved in' if is_new else 'Memory already holds that, in'} `{fact.document.path}`.")

    def do_export(self) -> HttpResponse:
        scope = self.scope
        return download(queries.facts_in([scope]), scope.slug if isinstance(scope, Climb) else "account")


class AccountFacts(Listing):
    template, tab, parts = "facts/account.html", "documents", ["facts/account_documents.html"]

    def found(self) -> list[Fact]:
        return queries.best_matches(queries.live_facts(queries.documents_of(self.user)), self.query)

    def climbs(self) -> QuerySet[Climb]:
        size = Count("documents__facts", filter=Q(documents__facts__text__gt=""))
        climbs: QuerySet[Climb] = access.climbs_of(self.user).annotate(size=size).order_by("-size", "name")
        return climbs


class ClimbFacts(ClimbPage, Listing):
    template, parts = "facts/climb.html", ["facts/climb_documents.html"]

    @property
    def scope(self) -> Scope:
        return self.climb if self.field("scope") == "climb" else self.user

    def context(self) -> dict[str, Any]:
        return {
            "uses_account_memory": queries.uses_account_memory(self.climb),
            "is_sharing": queries.is_sharing(self.user, self.climb),
            "has_other_members": queries.has_other_members(self.climb),
        }

    def climb_documents(self) -> list[tuple[str, list[Document]]]:
        return by_category(self.climb)

    def do_use_account_memory(self) -> None:
        is_on = bool(self.field("on"))
        switching.use_account_memory(self.user, self.climb, is_on=is_on)
        self.say("This climb uses account memory." if is_on else "This climb now sees only its own facts.")

    def do_share(self) -> None:
        is_on = bool(self.field("on"))
        switching.share(self.user, self.climb, is_on=is_on)
        self.say(f"Your account's facts are {'now' if is_on else 'no longer'} shared with this climb.")
