"""Asking a person for help."""

from autolab.climbs.actions.writing import record, update
from autolab.climbs.models import Climb


def ask_for_help(climb: Climb, trouble: Climb.Trouble, reason: str) -> None:
    """The first trouble stands until someone deals with it, since later ones tend to follow from it."""
    if not climb.trouble:
        update(climb, trouble=trouble, attention=reason)
        record(climb, "needs_attention", reason)


def clear_trouble(climb: Climb, *only: Climb.Trouble) -> None:
    if climb.trouble and (not only or climb.trouble in only):
        update(climb, trouble="", attention="")
