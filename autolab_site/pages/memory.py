"""A climb's Memory page, and the page of one memory."""

from functools import cached_property
from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import render

from autolab.climbs.core.errors import Fenced, Missing
from autolab.climbs.literature.queries.deep_research import running_research
from autolab.climbs.models import Job
from autolab.memory import actions
from autolab.memory.facts import queries as facts
from autolab.memory.facts.models import Fact
from autolab.memory.knowledge import Knowledge, knowledge_of
from autolab.memory.models import Memory
from autolab.memory.prompt_budget import fit_of
from autolab.memory.recall import memory_for, recall, with_details
from autolab.memory.search import passage
from autolab.site.pages.base import ClimbPage
from autolab.site.pages.old_results import ImportingPage

TABS = {
    "people": "From people",
    "summary": "What AutoLab knows",
    "research": "Deep research",
    "autolab": "AutoLab's notes",
}
"""Each key except "summary" is a `Memory.By` value."""
PER_PAGE = 30


class MemoryPage(ClimbPage):
    section = "memory"

    def content(self) -> dict[str, Any]:
        references = self.field("references").splitlines()
        return {"text": self.field("text"), "title": self.field("title"), "references": references}


class Memories(MemoryPage, ImportingPage):
    template, parts = "memory/list.html", ["memory/tabs.html", "memory/tab.html"]

    def refresh_s(self, part: str) -> float:
        return 0 if self.query else 5

    @cached_property
    def tab(self) -> str:
        """The open tab, or "" during a search, which covers all tabs."""
        asked = self.request.GET.get("tab", "")
        return "" if self.query else asked if asked in TABS else "people"

    def tabs(self) -> list[tuple[str, str, int]]:
        counts = dict(self.climb.memories.order_by().values_list("by").annotate(Count("id")))
        return [(name, label, counts.get(name, 0)) for name, label in TABS.items()]

    @cached_property
    def memories(self) -> Page[Memory]:
        rows = self.climb.memories.all()
        found = recall(self.query, rows) if self.query else with_details(rows.filter(by=self.tab)).reverse()
        return Paginator(found, PER_PAGE).get_page(self.request.GET.get("page"))

    def matches(self) -> list[tuple[Memory, str]]:
        return [
            (memory, passage(self.query, memory.text).lstrip("#|> ").removeprefix("- ")) for memory in self.memories
        ]

    @cached_property
    def facts(self) -> list[Fact]:
        return facts.best_matches(facts.readable(self.climb, self.user), self.query)

    @cached_property
    def known(self) -> Knowledge:
        return knowledge_of(self.climb)

    @cached_property
    def researching(self) -> list[Job]:
        return list(running_research(self.climb).select_related("research").prefetch_related("research__topics"))

    def warnings(self) -> list[str]:
        return fit_of(self.climb).warnings

    def do_add(self) -> str:
        actions.add(self.user, self.climb, **self.content())
        self.say("Saved. The agent reads it from its next plan on.")
        return self.url("memory/")


class OneMemory(MemoryPage):
    template = "memory/one.html"

    @cached_property
    def memory(self) -> Memory:
        return memory_for(self.climb, self.kwargs["memory"])

    def context(self) -> dict[str, Any]:
        memory = self.memory
        is_editable = memory.author == self.user and self.can["research"]
        is_editing = "edit" in self.request.GET or self.request.POST.get("do") == "edit"
        stored = {
            "text": memory.text,
            "title": memory.title if memory.has_own_title else "",
            "references": "\n".join(reference["url"] for reference in memory.references),
            "version": memory.version,
        }
        return {"memory": memory, "tab": TABS[memory.by], "is_editing": is_editable and is_editing, "typed": stored}

    def do_edit(self) -> str | HttpResponse:
        """Never lose what was typed.

        After a conflict it is shown beside the newer text, and saving again replaces that.
        """
        version = self.field("version")
        try:
            actions.edit(self.user, self.memory, int(version[:9]) if version.isdecimal() else 0, **self.content())
        except Missing:
            return render(self.request, "memory/gone.html", self.layout() | {"typed": self.request.POST}, status=400)
        except Fenced:
            self.memory.refresh_from_db()
            return self.show(400, is_conflict=True, typed=self.request.POST.dict() | {"version": self.memory.version})
        self.say("Saved.")
        return self.memory.get_absolute_url()

    def do_delete(self) -> str:
        actions.remove(self.user, self.memory)
        self.say(f"Deleted {self.memory.title}")
        return self.url(f"memory/?tab={self.memory.by}")
