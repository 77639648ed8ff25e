"""Asking a person for help."""

from autolab.climbs.core.locks import update
from autolab.climbs.models import Climb
from autolab.climbs.steps.actions.notices import notify
from autolab.climbs.steps.queries import HELD_BY


def ask_for_help(climb: Climb, trouble: Climb.Trouble, reason: str) -> None:
    """The first trouble stands, since later ones tend to follow from it, unless the new one holds more work back."""
    holds_runs = trouble == Climb.Trouble.BASELINE != climb.trouble
    if not climb.trouble or holds_runs or set(HELD_BY.get(trouble, ())) > set(HELD_BY.get(climb.trouble, ())):
        update(climb, trouble=trouble, attention=reason)
        notify(climb, "needs_attention", reason)


def clear_trouble(climb: Climb, *only: Climb.Trouble) -> None:
    if climb.trouble and (not only or climb.trouble in only):
        update(climb, trouble="", attention="")
