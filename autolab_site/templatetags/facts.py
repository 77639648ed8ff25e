"""Tags for long-term facts: `{% load facts %}`."""

from typing import Any

from django import template

from autolab.memory.facts import queries
from autolab.memory.facts.models import Source, Statement

register = template.Library()

_ICONS = {Source.PERSON: "account", Source.CONVERSATION: "chat", Source.TOOL: "references", Source.IMPORT: "download"}


@register.simple_tag(takes_context=True)
def waiting_for_review(context: template.RequestContext) -> int:
    """How many proposed facts wait for review. Queried once for each request, however many places show it."""
    request: Any = context.request
    if not hasattr(request, "waiting_for_review"):
        request.waiting_for_review = queries.waiting_for(request.user).count()
    return int(request.waiting_for_review)


@register.inclusion_tag("facts/source.html", takes_context=True)
def source_of(context: template.RequestContext, statement: Statement) -> dict[str, Any]:
    user = context["user"]
    return {
        "statement": statement,
        "shape": _ICONS[Source(statement.source)],
        "message": queries.visible_message(user, statement.message),
        "by": "" if statement.author_id == user.pk else statement.author or "a former member",
    }
