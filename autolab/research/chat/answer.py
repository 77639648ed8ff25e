"""The chat step: answer one message."""

from functools import partial

from autolab.climbs.actions import messages
from autolab.climbs.actions.setbacks import GaveUp, Postponed
from autolab.climbs.models import Message, Step
from autolab.common.text import plain
from autolab.research.agent.briefing import briefing
from autolab.research.agent.lookups import Lookups
from autolab.research.agent.reading import TreeReader
from autolab.research.chat.errands import Errands
from autolab.research.llm.loop import Conversation, Prompt, budget_of
from autolab.research.prompts import render
from autolab.research.web.tools import Web

MAX_TURNS = 12
MESSAGES_REMEMBERED = 30
OUTAGES_BEFORE_APOLOGY = 4


def answer(step: Step) -> None:
    climb, asked = step.climb, step.message
    assert asked
    reader = TreeReader(climb, lambda: climb.main.tree, partial(budget_of, step))
    tools = [*Lookups(climb, reader.budget).tools, *reader.tools, *Web(step).tools, *Errands(step, asked).tools]

    def prompt(budget: int) -> Prompt:
        earlier, done = _conversation_before(asked, budget // 5), step.state.get("actions", [])
        task = render("chat_task", asked=asked, earlier=earlier, done=done, **briefing(climb, budget // 2))
        return Prompt(render("chat"), task)

    try:
        Conversation(step, prompt, tools, MAX_TURNS, on_words=lambda words: messages.reply(step, plain(words))).run()
    except Postponed as setback:
        # Someone is waiting, so say what is wrong instead of waiting in silence for it to be mended.
        if setback.trouble or step.state.get("outages", 0) >= OUTAGES_BEFORE_APOLOGY:
            raise GaveUp(str(setback).partition(" Trying again")[0]) from setback
        raise


def _conversation_before(asked: Message, characters: int) -> str:
    earlier = asked.climb.messages.filter(created_at__lt=asked.created_at).select_related("author")
    lines = []
    for message in reversed(earlier.reverse()[:MESSAGES_REMEMBERED]):
        did = "".join(f" [{action['text']}]" for action in message.actions)
        lines.append(
            f"{message.author or 'someone' if message.by == Message.By.PERSON else 'you'}:{did} {message.text}"
        )
    return "\n\n".join(lines)[-characters:]
