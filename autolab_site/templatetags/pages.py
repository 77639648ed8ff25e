"""The dashboard's tags and filters: `{% load pages %}`."""

import re
from collections.abc import Mapping
from datetime import datetime
from decimal import Decimal
from typing import Any

from django import template
from django.templatetags.static import static
from django.utils import timezone
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.text import Truncator

from autolab.climbs.models import Job
from autolab.climbs.tuning.numbers import as_number
from autolab.climbs.tuning.values import Value, format_value
from autolab.common import figures
from autolab.common.direction import Direction
from autolab.common.text import plain
from autolab.site.pages import live as live_parts
from autolab.site.pages import markdown as markdown_html

register = template.Library()

NOTHING = "\N{EN DASH}"
# A state's tone and icon. Every state has a shape of its own besides its colour.
_LOOKS = {
    ("good", "merged"): ["merged"],
    ("good", "check"): ["succeeded", "completed", "done", "online", "serving"],
    ("busy", "working"): ["running", "coding", "analyzing", "confirming", "researching", "active", "starting"],
    ("warn", "retry"): ["applied"],
    ("warn", "half"): ["inconclusive"],
    ("warn", "pause"): ["stopping", "drained", "held_back", "releasing"],
    ("warn", "alert"): ["no_llm", "failing"],
    ("bad", "alert"): ["needs_attention", "set_aside"],
    ("bad", "cross"): ["failed"],
    ("quiet", "minus"): ["discarded"],
    ("quiet", "slash"): ["cancelled", "offline", "gone"],
    ("quiet", "stop"): ["stopped"],
}
_LOOK_OF = {state: look for look, states in _LOOKS.items() for state in states}
_UNITS = (("d", 86_400), ("h", 3600), ("min", 60), ("s", 1))


@register.simple_tag(takes_context=True)
def live(context: template.Context, part: str) -> SafeString:
    """Render one of the page's `parts`, and keep it up to date. It may use the page's context, but no loop variable."""
    page = context["page"]
    assert part in page.parts, f"{part} is not in {type(page).__name__}.parts"
    assert context.template
    html = context.template.engine.get_template(part).render(context)
    return live_parts.wrapped(page.request, part, html, page.refresh_s(part))


@register.simple_tag(takes_context=True)
def job_url(context: template.Context, job: Job) -> str:
    """The URL of a job in the page's climb, without a query for the climb."""
    job.climb = context["climb"]
    return job.get_absolute_url()


@register.simple_tag
def icon(name: str) -> SafeString:
    return format_html('<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', static("icons.svg"), name)


@register.simple_tag
def state(name: str, label: str = "") -> SafeString:
    """The status of a job, run, node or agent."""
    tone, shape = _LOOK_OF.get(name, ("quiet", "circle"))
    words = label or ("No model" if name == "no_llm" else name.replace("_", " ").capitalize())
    return format_html('<span class="tag {}">{}{}</span>', tone, icon(shape), words)


@register.simple_tag
def state_icon(name: str) -> SafeString:
    tone, shape = _LOOK_OF.get(name, ("quiet", "circle"))
    return format_html('<span class="mark {}" role="img" aria-label="{}">{}</span>', tone, name, icon(shape))


@register.inclusion_tag("parts/command.html")
def command(*words: object) -> dict[str, Any]:
    """A command with a button that copies it."""
    return {"command": " ".join(map(str, words))}


@register.inclusion_tag("parts/link.html", takes_context=True)
def sidebar_link(context: template.Context, section: str, url: str, label: str, count: int = 0) -> dict[str, Any]:
    is_current = getattr(context.get("page"), "section", "") == section
    return {"section": section, "url": url, "label": label, "count": count, "is_current": is_current}


@register.filter
def markdown(text: str, references: markdown_html.References | None = None) -> SafeString:
    return format_html('<div class="prose">{}</div>', mark_safe(markdown_html.to_html(text or "", references or ())))


@register.filter
def ticks(text: str) -> SafeString:
    """Escape plain text, and render its `backticks` as code."""
    return mark_safe(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", escape(plain(str(text)))))


@register.filter
def gist(text: str) -> SafeString:
    """The start of some Markdown, for a line or two of a list."""
    return ticks(Truncator(" ".join(text[:1000].replace("**", "").split())).chars(320))


@register.filter
def item(mapping: Mapping[str, str] | None, key: str) -> str:
    return mapping.get(key, "") if mapping else ""


@register.filter
def web_address(url: str) -> str:
    """The URL if it is safe to link to (http or https), and otherwise ""."""
    return url if markdown_html.is_web_address(url or "") else ""


@register.filter
def figure(value: float | None, digits: int = 4) -> str:
    return figures.figure(value, digits) if isinstance(value, int | float) else NOTHING


@register.filter
def tuned_value(value: Value) -> str:
    return format_value(value) if (number := as_number(value)) is None else figure(number, 15)


@register.filter
def signed(value: float | None) -> str:
    if not isinstance(value, int | float):
        return NOTHING
    return ("+" if value > 0 else "\N{MINUS SIGN}" * (value < 0)) + figures.figure(abs(value), digits=3)


@register.filter
def change(gain: float, direction: str) -> str:
    """A gain, as the change in the score. Pages show the gain itself, with `signed`, so that positive is better."""
    return signed(-gain if direction == Direction.MINIMIZE else gain)


@register.filter
def size(size_bytes: float) -> str:
    return figures.size_in_words(round(size_bytes))


@register.filter
def money(usd: Decimal | float | None) -> str:
    return figures.money(usd) if isinstance(usd, Decimal | int | float) else NOTHING


@register.filter
def counted(number: int, noun: str) -> str:
    return figures.count(number or 0, noun)


register.filter(figures.some)
register.filter(figures.machine_time)


@register.filter
def duration(seconds: float | None) -> str:
    if not isinstance(seconds, int | float):
        return NOTHING
    if seconds < 10:
        return f"{max(seconds, 0):.1f} s"
    place = next(place for place, (_, size) in enumerate(_UNITS) if seconds >= size)
    words, left = [], int(seconds)
    for unit, size in _UNITS[place : place + 2]:
        amount, left = divmod(left, size)
        words += [f"{amount} {unit}"] if amount else []
    return " ".join(words)


@register.filter
def ago(moment: datetime | None) -> str:
    """A relative time such as "3 h ago". It is coarse, so that live parts seldom change because of it."""
    if not moment:
        return NOTHING
    seconds = (timezone.now() - moment).total_seconds()
    words = next((f"{seconds // size:.0f} {unit} ago" for unit, size in _UNITS[:3] if seconds >= size), "just now")
    exact = f"{moment:%Y-%m-%d %H:%M:%S} UTC"
    return format_html('<time datetime="{}" title="{}">{}</time>', moment.isoformat(), exact, words)
