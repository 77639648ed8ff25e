"""The Chat page."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import QuerySet

from autolab.climbs.chat.actions import messages, threads
from autolab.climbs.chat.queries.steering import steering_in
from autolab.climbs.core import access
from autolab.climbs.models import Message, Step, Thread
from autolab.memory import offers
from autolab.memory.facts import queries
from autolab.memory.facts.actions import withholding
from autolab.memory.facts.models import Fact
from autolab.site.pages.base import ClimbPage

MESSAGES_SHOWN = 60
THREADS_LISTED = 100
WHILE_WRITING_S = 0.4
OPENERS = [
    "What have you tried so far, and what worked?",
    "Why did the last experiment fail?",
    "What will you try next?",
]
_ICONS = {
    "declined": "slash",
    "steered": "play",
    "queued": "jobs",
    "cancelled": "slash",
    "reordered": "top",
    "research_started": "search",
}


@dataclass(frozen=True)
class Bubble:
    message: Message
    actions: list[dict[str, str]]
    facts: list[dict[str, str]]
    used: list[dict[str, str]]


class ChatPage(ClimbPage):
    section, openers = "chat", OPENERS

    def private_threads(self) -> QuerySet[Thread]:
        return self.climb.threads.filter(owner=self.user)[:THREADS_LISTED]

    def uses_memory(self) -> bool:
        return queries.switches_of(self.user).use_memory


class NewThread(ChatPage):
    template = "chat/new.html"

    def has_other_members(self) -> bool:
        return queries.has_other_members(self.climb)

    def do_ask(self) -> str:
        asked = messages.ask_in_private(
            self.user, self.climb, self.field("text"), uses_memory="memory" in self.request.POST
        )
        return asked.thread.get_absolute_url()


class ThreadPage(ChatPage):
    template, parts = "chat/thread.html", ["chat/messages.html"]

    def admit(self) -> None:
        super().admit()
        _ = self.thread

    @cached_property
    def thread(self) -> Thread:
        named = self.kwargs.get("thread")
        return access.thread_for(self.user, self.climb, named) if named else threads.shared(self.climb)

    def context(self) -> dict[str, Any]:
        return {"thread": self.thread}

    def refresh_s(self, part: str) -> float:
        return WHILE_WRITING_S if self.unanswered else 3

    @cached_property
    def unanswered(self) -> list[Step]:
        steps = Step.objects.filter(message__thread=self.thread, message__reply=None, status__in=Step.OPEN)
        return list(steps.select_related("message").defer("transcript", "state"))

    @cached_property
    def anchor(self) -> Message | None:
        """The message that a link asked for."""
        return self.thread.messages.filter(pk=self.request.GET["at"]).first() if "at" in self.request.GET else None

    @cached_property
    def window(self) -> dict[str, Any]:
        """The latest messages, or those around the anchor."""
        rows = self.thread.messages.select_related("author").defer("readings")
        later = list(rows.filter(created_at__gt=self.anchor.created_at)[: MESSAGES_SHOWN // 2]) if self.anchor else []
        end = later[-1].created_at if len(later) == MESSAGES_SHOWN // 2 else None
        shown = list((rows.filter(created_at__lte=end) if end else rows).reverse()[: MESSAGES_SHOWN + 1])
        return {
            "messages": shown[:MESSAGES_SHOWN][::-1],
            "earlier": shown[MESSAGES_SHOWN:],
            "later": end and rows.filter(created_at__gt=end).first(),
        }

    def bubbles(self) -> list[Bubble]:
        """The messages with their actions.

        What was deleted, or is private to another member, is named but not linked.
        """
        shown: list[Message] = self.window["messages"]
        ids = {item["id"] for message in shown for item in (*message.actions, *message.documents_used)} | {""}
        home, documents = self.url(), queries.documents_of(self.user)
        facts = Fact.objects.filter(document__in=documents)
        linkable = (self.climb.jobs.only("kind", "climb"), self.climb.memories.only("climb"), documents, facts)
        urls = {row.pk: row.get_absolute_url() for rows in linkable for row in rows.filter(pk__in=ids)}

        def linked(item: dict[str, str]) -> dict[str, str]:
            steering = f"{home}chat/?at={item['id']}#message-{item['id']}" if item.get("kind") == "steered" else ""
            return item | {"url": urls.get(item["id"], steering), "icon": _ICONS.get(item.get("kind", ""), "memory")}

        def bubble(message: Message) -> Bubble:
            actions = list(map(linked, message.actions))
            of_facts = [action for action in actions if action["kind"].startswith("fact_")]
            return Bubble(
                message, [a for a in actions if a not in of_facts], of_facts, list(map(linked, message.documents_used))
            )

        return list(map(bubble, shown))

    def do_ask(self) -> str:
        messages.ask(self.user, self.climb, self.field("text"), self.thread)
        return self.thread.get_absolute_url()

    def do_branch(self) -> str:
        at = self.request.POST.get("at")
        last = access.by_prefix(self.thread.messages.all(), at, "message", "autolab open") if at else None
        return threads.branch(self.user, self.thread, last).get_absolute_url()


class SharedThread(ThreadPage):
    def may_steer(self) -> bool:
        return self.can["research"]

    def do_say(self) -> str:
        messages.say(self.user, self.climb, self.field("text"))
        return self.url("chat/")

    def do_stop_steering(self) -> None:
        message = access.by_prefix(steering_in(self.climb), self.field("message"), "steering message", "The Chat page")
        withholding.stop_steering(self.user, message)
        self.say("That message no longer steers the agent.")


class PrivateThread(ThreadPage):
    def _decide(self, *, is_confirmed: bool) -> None:
        reply = access.message_for(self.user, self.climb, self.field("message"))
        offers.decide(self.user, reply, self.field("offer"), is_confirmed=is_confirmed)

    def do_confirm(self) -> None:
        self._decide(is_confirmed=True)

    def do_decline(self) -> None:
        self._decide(is_confirmed=False)

    def do_delete(self) -> str:
        threads.delete(self.thread)
        self.say("Deleted the thread.")
        return self.url("chat/")
