"""Recording which facts and messages each message may repeat, so that forgetting can find it."""

from collections.abc import Iterable

from autolab.climbs.chat.queries.provenance import Provenance, facts_behind, is_untraced
from autolab.climbs.core.locks import update
from autolab.climbs.models import Message, Step, Thread


def note_shown(step: Step, *, facts: Iterable[str] = (), messages: Iterable[str] = ()) -> None:
    """Note the ids of what a chat step's model is shown. They are stored with its reply."""
    for name, ids in (("facts_shown", facts), ("messages_shown", messages)):
        step.state[name] = sorted({*step.state.get(name, []), *ids})


def note_stated(message_id: str, fact_id: str) -> None:
    for message in Message.objects.filter(pk=message_id).only("facts"):
        update(message, facts=sorted({*message.facts, fact_id}))


def hand_down(thread: Thread) -> None:
    """Before a thread is deleted, link the messages that may repeat its own to what those rested on."""
    graph = Provenance(Message.objects.filter(climb=thread.climb_id).defer("text", "readings"))
    going = {key for key, message in graph.messages.items() if message.thread_id == thread.id}
    for message in (message for key, message in graph.messages.items() if key not in going):
        earlier = graph.upstream(message, through=going)
        if (explainer := graph.explainers.get(message.id)) and explainer.id in going:
            earlier += [explainer, *graph.upstream(explainer, through=going)]
        if lost := [source for source in earlier if source.id in going]:
            sources = None if is_untraced(message) else [source.id for source in earlier if source.id not in going]
            update(message, facts=sorted(set(message.facts).union(*map(facts_behind, lost))), sources=sources)
