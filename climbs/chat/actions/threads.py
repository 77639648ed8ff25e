"""Starting, branching and deleting threads."""

from autolab.climbs.chat.actions.provenance import hand_down
from autolab.climbs.core.locks import locked
from autolab.climbs.models import Climb, Message, Thread, User
from autolab.common.errors import Refused

MAX_COPIED = 200


def shared(climb: Climb) -> Thread:
    """The climb's shared thread, which is created on first use."""
    return climb.threads.get_or_create(owner=None)[0]


def start(user: User, climb: Climb, title: str = "", *, uses_memory: bool = True) -> Thread:
    """Create a private thread. `uses_memory` cannot be changed later."""
    return Thread.objects.create(climb=climb, owner=user, title=title, uses_memory=uses_memory)


def branch(user: User, thread: Thread, at: Message | None = None) -> Thread:
    """A private thread that starts with this one's messages, up to `at`."""
    messages = thread.messages.filter(created_at__lte=at.created_at) if at else thread.messages.all()
    with locked(thread.climb_id) as climb:
        title = branch_title(str(climb.threads.filter(pk=thread.pk).first() or thread))
        made = Thread.objects.create(
            climb=climb, owner=user, title=title, parent=thread, uses_memory=thread.uses_memory
        )
        copies: dict[str, Message] = {}
        for message in reversed(messages.reverse()[:MAX_COPIED]):
            copies[message.id] = _copy(message, made, copies.get(message.reply_to_id or ""))
        Message.objects.bulk_create(copies.values())
    return made


def branch_title(title: str) -> str:
    return f"Branch of {title.removeprefix('Branch of ')}"[:120]


def _copy(message: Message, thread: Thread, reply_to: Message | None) -> Message:
    kept = ("climb_id", "by", "author_id", "text", "documents_used", "facts", "sources", "is_muted", "created_at")
    fields = {name: getattr(message, name) for name in kept}
    fields["actions"] = [action for action in message.actions if action["kind"] != Message.OFFERED]
    return Message(thread=thread, reply_to=reply_to, original_id=message.original_id or message.id, **fields)


def delete(thread: Thread) -> None:
    """Delete a private thread. Facts learned from it stay, and so do messages copied to the shared thread."""
    if not thread.is_private:
        raise Refused("The shared thread is part of the climb's record, and cannot be deleted.")
    with locked(thread.climb_id):
        hand_down(thread)
        thread.delete()
