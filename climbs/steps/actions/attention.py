"""Marking a climb as needing attention, and clearing that mark."""

from autolab.climbs.core.locks import update
from autolab.climbs.models import Climb
from autolab.climbs.steps.actions.notices import notify
from autolab.climbs.steps.queries import HELD_BY


def ask_for_help(climb: Climb, trouble: Climb.Trouble, reason: str) -> None:
    """Mark the climb as needing attention, and send a notification.

    An existing trouble is kept, because later ones are usually its consequences. The new one replaces it only if it
    blocks more work.
    """
    newly_blocks_runs = trouble == Climb.Trouble.BASELINE != climb.trouble
    if not climb.trouble or newly_blocks_runs or set(HELD_BY.get(trouble, ())) > set(HELD_BY.get(climb.trouble, ())):
        update(climb, trouble=trouble, attention=reason)
        notify(climb, "needs_attention", reason)


def clear_trouble(climb: Climb, *only: Climb.Trouble) -> None:
    if climb.trouble and (not only or climb.trouble in only):
        update(climb, trouble="", attention="")
