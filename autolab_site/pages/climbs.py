"""The list of a person's climbs."""

from typing import Any

from django.template.loader import render_to_string

from autolab.climbs.core import access
from autolab.climbs.models import Climb
from autolab.climbs.progress.queries.score_history import Level, levels_of
from autolab.climbs.progress.queries.status import status_of
from autolab.climbs.progress.rules.headline import headline
from autolab.common.sentences import first_sentences
from autolab.site.charts.progress import sparkline
from autolab.site.pages import live
from autolab.site.pages.base import ClimbPage, Page

CARD = "climbs/card.html"


def _card(climb: Climb, levels: list[Level]) -> dict[str, Any]:
    scores = headline(levels[0].score, levels[-1].score, climb.direction) if levels else None
    merges = sum(level.merge is not None for level in levels)
    return {"climb": climb, "headline": scores, "sparkline": sparkline(levels), "merges": merges}


class Climbs(Page):
    """A climb's status takes a dozen queries, so each card loads its own in a separate request."""

    template = "climbs/page.html"

    def context(self) -> dict[str, Any]:
        climbs = list(access.climbs_of(self.user).reverse())
        levels = levels_of(climbs)
        placeholders = ((climb, render_to_string(CARD, _card(climb, levels[climb.id]))) for climb in climbs)
        return {"cards": [live.pending(f"{climb.get_absolute_url()}card/", CARD, html) for climb, html in placeholders]}


class Card(ClimbPage):
    template, parts = CARD, [CARD]

    def refresh_s(self, part: str) -> float:
        return 5

    def context(self) -> dict[str, Any]:
        status, levels = status_of(self.climb), levels_of([self.climb])[self.climb.id]
        return _card(self.climb, levels) | {"status": status, "reason": first_sentences(status.reason, 1)}
