"""Finding the metric and its direction in an objective, but only where it leaves no doubt."""

import re
from collections.abc import Mapping
from typing import Any

from autolab.common.direction import Direction

_VERBS = {
    Direction.MINIMIZE: r"minimi[sz]e|reduce|decrease|lower|lowest|least|smallest",
    Direction.MAXIMIZE: r"maximi[sz]e|increase|raise|highest|greatest|largest",
}
_NAME = r"[A-Za-z][\w/@-]*(?:\.\w+)*"
_WHAT_MAY_FOLLOW = (
    r"\s*$|\s*[.,;:(]|\s+(?:on|of|in|for|with|within|while|without|under|at|by|over|after|using|subject)\b"
)


def read_objective(objective: str, metric: str | None = None) -> tuple[str | None, Direction | None]:
    """With `metric`, the direction is taken only from a verb that governs that very name."""
    name = re.escape(metric).replace("_", "[_ ]") if metric else _NAME
    goals = {
        (match[1], direction)
        for direction, verbs in _VERBS.items()
        for match in re.finditer(
            rf"\b(?:{verbs})\s+(?:the\s+)?[`'\"]?({name})(?![\w/@-])[`'\"]?", objective, re.IGNORECASE
        )
        if metric or _is_a_whole_name(match)
    }
    is_negated = re.search(
        r"\b(?:not|never|don't)\s+(?:\w+\s+)?(?:" + "|".join(_VERBS.values()) + ")", objective, re.IGNORECASE
    )
    if is_negated or len({(metric or found, direction) for found, direction in goals}) != 1:
        return metric, None
    found, direction = goals.pop()
    return metric or found, direction


def _is_a_whole_name(match: re.Match[str]) -> bool:
    """In "minimize validation loss" or "maximize accuracy and speed", one word is not the metric."""
    return match[1].lower() not in ("it", "the") and re.match(_WHAT_MAY_FOLLOW, match.string[match.end() :]) is not None


def conditions_in(text: str) -> list[str]:
    """Limits that are written out as `--require` takes them, as in "least train_time with val_loss<=3.28"."""
    number = r"-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?(?![\w%]|[.,]\d)"
    found = re.finditer(
        rf"({_NAME})(?:\s*(<=|>=|<|>|==|!=)\s*({number})|(==|!=)([A-Za-z]\w*))",
        text.replace("≤", "<=").replace("≥", ">="),
    )
    return ["".join(filter(None, match.groups())) for match in found]


def doubts_about(climb: Mapping[str, Any]) -> list[str]:
    """Where a climb's words say one thing and its settings another. The settings are what counts."""
    metric, direction = read_objective(climb["objective"], climb["metric"])
    metric, direction = (metric, direction) if direction else read_objective(climb["objective"])
    doubts = []
    if direction and (metric, direction) != (climb["metric"], climb["direction"]):
        doubts.append(
            f"The objective says to {direction} {metric}, but the climb will {climb['direction']} {climb['metric']}."
        )
    required = {"".join(condition.split()) for condition in climb["require"]}
    unchecked = [
        text for text in conditions_in(f"{climb['objective']}\n{climb['constraints']}") if text not in required
    ]
    return doubts + [f"No run is checked against {text}. To have it be, use --require '{text}'." for text in unchecked]
