"""One document: its facts with their sources, and its history."""

from functools import cached_property
from typing import Any

from django.db import transaction
from django.http import HttpResponse

from autolab.climbs.core import access
from autolab.climbs.core.api.base import validated
from autolab.climbs.core.errors import Forbidden, Missing
from autolab.climbs.models import Role
from autolab.memory.facts import history, preview, queries
from autolab.memory.facts.actions import forgetting, withholding, writing
from autolab.memory.facts.api.documents import RestoreSerializer
from autolab.memory.facts.models import Change, Document, Fact
from autolab.memory.facts.traces import Traces
from autolab.site.pages.facts.base import FactsPage, download


class DocumentPage(FactsPage):
    def admit(self) -> None:
        super().admit()
        _ = self.document

    @cached_property
    def document(self) -> Document:
        return queries.document_for(self.user, self.kwargs["document"])

    @cached_property
    def facts(self) -> list[Fact]:
        return list(queries.with_messages(queries.live_facts([self.document])))

    @property
    def listing_url(self) -> str:
        climb = self.document.climb
        return f"{climb.get_absolute_url()}memory/facts/" if climb else "/account/memory/"

    def layout(self) -> dict[str, Any]:
        document, climb = self.document, self.document.climb
        may = {role: queries.may_write(self.user, document.scope, role) for role in (Role.RESEARCHER, Role.ADMIN)}
        is_all_theirs = not document.facts.exclude(author=self.user).exists()
        return super().layout() | {
            "frame": "climb.html" if climb else "account.html",
            "climb": climb,
            "home": climb and climb.get_absolute_url(),
            "document": document,
            "may_write": may[Role.RESEARCHER],
            "is_admin": may[Role.ADMIN],
            "may_delete": may[Role.ADMIN] or (may[Role.RESEARCHER] and is_all_theirs),
        }

    def do_export(self) -> HttpResponse:
        return download(self.facts, self.document.category)

    @cached_property
    def dialog(self) -> dict[str, Any] | None:
        """What `?forget=ID`, or `all`, would change. Nothing if the fact is gone, or is not theirs to forget."""
        asked = self.request.GET.get("forget")
        facts = list(self.document.facts.all()) if asked == "all" else [f for f in self.facts if f.id == asked]
        if not facts:
            return None
        try:
            sections = preview.preview(self.user, forgetting.traces_for(self.user, self.document, facts))
        except Forbidden:
            return None
        return {"sections": sections, "seen": preview.fingerprint(sections), "is_whole": asked == "all"}

    def _stop_ticked(self, erased: Traces) -> None:
        for message in erased.still_steering:
            if message.id in self.request.POST.getlist("stop"):
                withholding.stop_steering(self.user, message, is_forgotten=True)

    def do_delete(self) -> str:
        with transaction.atomic():
            self._stop_ticked(forgetting.delete(self.user, self.document, self.field("seen")))
        self.say(f"Forgot all of `{self.document.path}`.")
        return self.listing_url


class Facts(DocumentPage):
    template, tab = "facts/document.html", "facts"

    @cached_property
    def editing(self) -> str:
        """The id of the fact being edited.

        Empty if it was forgotten meanwhile: the text is then offered as a new fact.
        """
        asked = self.field("fact") if self.field("do") == "correct" else self.request.GET.get("edit")
        return next((fact.id for fact in self.facts if fact.id == asked), "")

    def replaced(self) -> list[Change]:
        """Each earlier value once, the latest first."""
        changes = self.document.changes.exclude(text="").select_related("author", "message__thread__climb__owner")
        values = {(change.fact_id, change.text): change for change in changes}
        live = {(fact.id, fact.text) for fact in self.facts}
        return [change for key, change in values.items() if key not in live][::-1][: history.MAX_VERSIONS]

    def _fact(self) -> Fact:
        try:
            return access.by_prefix(queries.live_facts([self.document]), self.field("fact"), "fact", "")
        except Missing:
            raise Missing("That fact has just been forgotten.") from None

    def do_add(self) -> None:
        document = self.document
        _, is_new = writing.add(self.user, document.scope, self.field("text"), document.category, document.subject)
        self.say("Saved." if is_new else "Memory already holds that.")

    def do_correct(self) -> None:
        writing.correct(self.user, self._fact(), self.field("text"), old_text=self.field("was"))
        self.say("Corrected. The old value is kept below.")

    def do_forget(self) -> str:
        with transaction.atomic():
            self._stop_ticked(forgetting.forget(self.user, self._fact(), seen=self.field("seen")))
        self.say("Forgotten, with every earlier value.")
        return self.request.path if Document.objects.filter(pk=self.document.pk).exists() else self.listing_url


class History(DocumentPage):
    template, tab = "facts/history.html", "history"

    def versions(self) -> list[history.Version]:
        return history.versions_of(self.document)

    def do_restore(self) -> str:
        version = validated(RestoreSerializer, self.typed("version"))["version"]
        writing.restore(self.user, self.document, version)
        self.say(f"Restored version {version}.")
        return self.document.get_absolute_url()
