"""The pages that review proposed facts and import them."""

import contextlib
from functools import cached_property

from django.core.files.uploadedfile import UploadedFile
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet

from autolab.climbs.core import access
from autolab.climbs.core.errors import Missing
from autolab.climbs.models import Climb, Role
from autolab.common.figures import count
from autolab.common.saved_text import read_text
from autolab.memory.facts import exchange, queries
from autolab.memory.facts.actions import importing, reviewing
from autolab.memory.facts.models import Proposal
from autolab.site.pages.facts.base import FactsPage

PER_PAGE = 50


class Review(FactsPage):
    template, tab, parts = "facts/review.html", "review", ["facts/proposals.html"]

    @cached_property
    def proposals(self) -> Page[Proposal]:
        return Paginator(queries.waiting_for(self.user), PER_PAGE).get_page(self.request.GET.get("page"))

    def _chosen(self) -> list[Proposal]:
        """The proposals that the form names, so that one that arrived after the page was shown is never included."""
        chosen = list(queries.waiting_for(self.user).filter(pk__in=self.request.POST.getlist("proposal")[:PER_PAGE]))
        if not chosen:
            raise Missing("That has already been dealt with.")
        return chosen

    def do_accept(self) -> None:
        accepted = []
        for proposal in self._chosen():
            with contextlib.suppress(Missing):  # Accepting a fact also settles the proposals that repeat it.
                accepted.append(reviewing.accept(self.user, proposal, self.typed("text").get("text")))
        self.say(f"Accepted {count(len(accepted), 'fact')}.")

    def do_reject(self) -> None:
        chosen = self._chosen()
        for proposal in chosen:
            reviewing.reject(self.user, proposal)
        self.say(f"Rejected {count(len(chosen), 'fact')}, for {reviewing.REJECTED_FOR.days} days.")


class Import(FactsPage):
    template, tab = "facts/import.html", "import"
    prompt = exchange.PROMPT_FOR_ANOTHER_ASSISTANT

    def climbs(self) -> QuerySet[Climb]:
        roles = Role.RESEARCHER.and_above()
        return Climb.objects.filter(memberships__user=self.user, memberships__role__in=roles).select_related("owner")

    def do_import(self) -> str | None:
        scope = access.climb_for(self.user, self.field("into")) if self.field("into") else self.user
        file, sources = self.request.FILES.get("file"), []
        if isinstance(file, UploadedFile):
            sources.append((read_text(file, file.name or "The file", exchange.MAX_CHARACTERS), file.name or ""))
        if self.field("notes").strip() or not sources:
            sources.append((self.field("notes"), ""))
        for content, name in sources:
            self.say(importing.in_words(importing.import_facts(self.user, scope, content, name)))
        return "/account/memory/review/" if queries.waiting_for(self.user).exists() else None
