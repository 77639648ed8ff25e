"""The chat step: answer one message."""

from collections.abc import Iterable
from functools import partial
from typing import Any, cast

from autolab.climbs.chat.actions import messages
from autolab.climbs.chat.actions.provenance import note_shown
from autolab.climbs.chat.queries.steering import steering_in
from autolab.climbs.core.access import has_role
from autolab.climbs.fleet.queries.obstacles import why_unavailable
from autolab.climbs.models import Attachment, Message, Role, Step
from autolab.climbs.progress.queries.status import Status
from autolab.climbs.steps.errors import GaveUp, Postponed
from autolab.common.text import plain
from autolab.memory.facts import queries
from autolab.memory.facts.actions.forgetting import drop_forgotten
from autolab.research.agent.briefing import briefing
from autolab.research.agent.facts import ABOUT_THE_PERSON, Facts
from autolab.research.agent.lookups import Lookups
from autolab.research.agent.people import MAX_MESSAGES
from autolab.research.agent.reading import TreeReader
from autolab.research.agent.shell import Shell
from autolab.research.chat.context import PastConversations, conversation_before, in_words, messages_before
from autolab.research.chat.remembering import Remembering
from autolab.research.chat.tools import ChatTools
from autolab.research.llm.loop import Conversation, Prompt
from autolab.research.llm.outside import Checkout
from autolab.research.llm.tools import Reply, Tool
from autolab.research.prompts import clip, render
from autolab.research.web.tools import Web

MAX_TURNS = 12
OUTAGES_BEFORE_APOLOGY = 4
LONGEST_WAIT_S = 120
LEARNED_FROM = {"read_file": "the file {path}", "read_log": "the log of {id:.8}", "read_page": "the page {url}"}
"""The tools whose results facts may be learned from, each with the origin that the Review page shows.

Tools that read memory must not be listed, or stored facts would be learned again.
"""
MAX_READINGS = 6
MAX_READING_CHARACTERS = 8000
MEMORY_TOOLS = {"search_memory", "read_memory", "save_memory"}


class Chat:
    def __init__(self, step: Step) -> None:
        assert step.message
        self.step, self.climb, self.asked = step, step.climb, step.message
        author = self.asked.author
        self.own_scopes = queries.own_scopes(author, self.climb) if author and self.asked.thread.uses_memory else []
        self.reader = TreeReader(step, lambda: self.climb.main.tree)
        self.shell = Shell(step, self.reader, is_allowed=bool(author and has_role(author, self.climb, Role.RESEARCHER)))

    @property
    def tools(self) -> list[Tool[Any]]:
        step, asked = self.step, self.asked
        tools = [*Lookups(step).tools, *self.reader.tools, *self.shell.tools, *Web(step).tools]
        tools += ChatTools(step, asked).tools
        if not asked.thread.uses_memory:
            return [tool for tool in tools if tool.name not in MEMORY_TOOLS]
        if self.own_scopes:
            tools += [*Remembering(step, asked).tools, *PastConversations(asked, self._note_shown).tools]
        return [self._recording_results(tool) if tool.name in LEARNED_FROM else tool for tool in tools]

    def _recording_results(self, tool: Tool[Any]) -> Tool[Any]:
        """Wrap a tool so that its results are stored with the reply, until background learning has read them."""

        def read(arguments: Any) -> Reply | str:
            reply, readings = tool.function(arguments), self.step.state.setdefault("readings", [])
            origin = plain(LEARNED_FROM[tool.name].format(**arguments.model_dump()))[:200]
            text = plain(reply if isinstance(reply, str) else reply.text)[:MAX_READING_CHARACTERS]
            if len(readings) < MAX_READINGS:
                readings.append({"origin": origin, "text": text})
            return reply

        return Tool(tool.arguments, read)

    def _note_shown(self, shown: Iterable[Message]) -> None:
        note_shown(self.step, messages=[message.id for message in shown])

    def prompt(self, budget: int) -> Prompt:
        drop_forgotten(self.step)
        self.step.state["saw_forgotten"] = False  # The model starts afresh.
        asked, shown = self.asked, queries.scopes_for(self.step)
        self._note_shown([*messages_before(asked), *steering_in(self.climb).reverse()[:MAX_MESSAGES]])
        known = briefing(self.climb, budget // 2, with_memory=asked.thread.uses_memory)
        task = render(
            "chat_task",
            asked=asked,
            shell=self.shell.guide,
            earlier=conversation_before(asked, budget // 5),
            done=list(map(in_words, self.step.state.get("actions", []))),
            facts=Facts(self.step).preamble(ABOUT_THE_PERSON),
            remembers=bool(self.own_scopes),
            account_is_hidden=asked.author in self.own_scopes and asked.author not in shown,
            has_other_members=queries.has_other_members(self.climb),
            problems=clip(_problems(cast(Status, known["status"])), budget // 25),
            **known,
        )
        return Prompt(render("chat"), task)

    def reply(self, words: str) -> None:
        drop_forgotten(self.step)
        messages.reply(self.step, plain(words))


def _problems(status: Status) -> str:
    """What `autolab status` warns of, and what `autolab nodes` says of each node that is hindered."""
    nodes = [f"Node {each.node} {why}" for each in status.nodes if (why := _hindrance(each))]
    return "\n".join([*status.warnings, *nodes])


def _hindrance(attachment: Attachment) -> str:
    return why_unavailable(attachment) if attachment.node.is_online else "is offline."


def answer(step: Step) -> None:
    chat, show_draft = Chat(step), partial(messages.show_draft, step)
    try:
        Conversation(
            step,
            chat.prompt,
            chat.tools,
            MAX_TURNS,
            on_words=chat.reply,
            on_draft=show_draft,
            checkout=Checkout(chat.reader.tree),
        ).run()
    except Postponed as error:
        # A person is waiting, so reply with the error instead of retrying silently until it is fixed.
        if error.trouble or error.delay_s > LONGEST_WAIT_S or step.state.get("outages", 0) >= OUTAGES_BEFORE_APOLOGY:
            raise GaveUp(str(error).partition(" Trying again")[0]) from error
        raise
    finally:
        drop_forgotten(step)  # An error reply also lists the actions that were taken.
