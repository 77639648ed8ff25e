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

SEVERAL_GOALS = "The objective has more than one goal, and a climb has one score."
# These only tell that there is a goal, so they take in far more words than those that give its direction.
_GOAL = re.compile(
    r"""\b(?:
        (?:minimi[sz]|maximi[sz]|optimi[sz]|reduc|decreas|increas|rais|improv|accelerat|balanc)(?:e|es|ing)
      | (?:lower|boost|shrink|shorten)(?:s|ing)? | cut(?:ting)? | speed(?:ing)?\ up | trad(?:e|ing)[ -]?offs?
      | (?:low|high|small|larg|great|fast|short|cheap|few|quick)(?:er|est) | (?<!at\ )least | best | better
      | (?:using|uses?|with|in)\ less(?=\ (?!than\b)[a-z])
      | m(?:in|ax)imal | m(?:in|ax)(?:imum)?(?=\ (?!of\b)[a-z][\w/]*+(?![ \w]{0,12}\d|\ ?[:=]))
      | as\ \w+(?:\ \w+)?\ as\ (?:possible|you\ can) | (?:low|high|small|fast|down)(?=\s*(?:$|[.,;)]|too\b))
    )(?![\w/-])""",
    re.IGNORECASE | re.VERBOSE,
)
_MEANS_OR_LIMIT = re.compile(
    r"\b(?:by|via|through|without|try|trying|consider|may|can|could|not|never|don't|avoid|no)\b(?:(?!while|but)[^.,;\n])*$",
    re.IGNORECASE,
)
_NO_NEW_GOAL = re.compile(r"(?:\s+\w+)?\s+(?:than|is better)\b|\s*(?:$|[.,;)])", re.IGNORECASE)
_AND = r"(?:and|&|\+|plus|then|also|as\ well\ as)"
_ITEM = rf"(?:the\s+)?[`'\"]?({_NAME})(?![\w/@-])[`'\"]?"
_SECOND_NAME = re.compile(
    rf"""\s+(?:both\s+)?{_ITEM}(?:\s*[,;(]?\s*(?:{_AND}\s+)+|,\s*)(?!please){_ITEM}\s*(?:$|[.,;)]|(?:and|on|too)\b)
    | [^.;\n]*?\s(?:as\ well\ as\s|and\s+(?:the\s+)?[a-z]+_\w+\s*(?:$|[.,;](?!\w)|(?:on|in|for|of)\b))""",
    re.IGNORECASE | re.VERBOSE,
)


def has_several_goals(objective: str) -> bool:
    """Limits and advice are no goals: "with latency lower than 50", "by increasing the width"."""
    goals = set[tuple[str, bool]]()
    for word in _GOAL.finditer(objective):
        before, after = objective[max(0, word.start() - 200) : word.start()], objective[word.end() : word.end() + 200]
        is_comparison = word[0].lower().endswith("er") and _NO_NEW_GOAL.match(after)
        if _MEANS_OR_LIMIT.search(before) and goals:
            continue
        if is_comparison and not re.search(r"\b(?:it|and|be|run)\s+$", before):
            continue
        if _SECOND_NAME.match(after):
            return True
        name = re.match(rf"\s+{_ITEM}", after)
        goals.add((name[1].lower() if name else word[0], bool(re.match(_VERBS[Direction.MAXIMIZE], word[0].lower()))))
    return len(goals) > 1


def read_objective(objective: str, metric: str | None = None) -> tuple[str | None, Direction | None]:
    """With `metric`, the direction is taken only from a verb that governs that very name."""
    if not metric and has_several_goals(objective):
        return None, None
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
    if has_several_goals(climb["objective"]) and not climb["require"]:
        doubts.append(f"{SEVERAL_GOALS} Only {climb['metric']} is scored. Use --require to set limits on the rest.")
    required = {"".join(condition.split()) for condition in climb["require"]}
    unchecked = [
        text for text in conditions_in(f"{climb['objective']}\n{climb['constraints']}") if text not in required
    ]
    return doubts + [f"No run is checked against {text}. To have it be, use --require '{text}'." for text in unchecked]
