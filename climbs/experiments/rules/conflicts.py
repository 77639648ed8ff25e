"""What becomes of a promising experiment that conflicts with main."""

from dataclasses import dataclass
from enum import Enum, auto

from autolab.climbs.verdicts import thresholds

MOSTLY = 0.5
PARTLY = 0.25


class Settlement(Enum):
    DROP = auto()
    CONFIRM_WHOLE = auto()
    RECODE = auto()


@dataclass(frozen=True)
class Contest:
    """An experiment against its rivals, which are the merges that it conflicts with."""

    lead: float
    """How much better the experiment scores than its rivals. Negative if it scores worse."""
    noise: float
    min_gain: float
    share_overwritten: float
    """The share of the experiment's edits that main has rewritten."""
    shares_overwriting: tuple[float, ...]
    """For each rival, the share of its edits that the experiment rewrites."""


def settle(contest: Contest) -> Settlement:
    """Give up the side that scores worse only if the other side rewrites most of it.

    Scores alone cannot tell two answers to one question from two gains that would add up. The edits can.
    """
    # A small idea that a large rewrite has swept away may well help the rewrite too, so the overlap must be mutual.
    is_same_ground = contest.share_overwritten > MOSTLY and max(contest.shares_overwriting) > PARTLY
    if contest.lead <= contest.min_gain and is_same_ground:
        return Settlement.DROP
    is_clearly_better = contest.lead > max(contest.min_gain, thresholds.WORTH_A_RUN_SDS * contest.noise)
    if is_clearly_better and min(contest.shares_overwriting) > MOSTLY:
        return Settlement.CONFIRM_WHOLE
    return Settlement.RECODE
