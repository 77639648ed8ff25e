"""Parsing an objective such as "minimize val_loss" into a metric and a direction, only when it is unambiguous."""

import re
from collections.abc import Mapping
from typing import Any

from autolab.common.direction import Direction

_VERBS = {
    Direction.MINIMIZE: r"minimi[sz]e|reduce|decrease|lower|lowest|least|smallest",
    Direction.MAXIMIZE: r"maximi[sz]e|increase|raise|highest|greatest|largest",
}
_NAME = r"[A-Za-z][\w/@-]*(?:\.\w+)*"
_AFTER_METRIC_NAME = (
    r"\s*$|\s*[.,;:(]|\s+(?:on|of|in|for|with|within|while|without|under|at|by|over|after|using|subject)\b"
)

SEVERAL_GOALS = "The objective has more than one goal, and a climb has one score."
# Words that signal a goal. They are only used to count goals, so the list is far broader than _VERBS.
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
# Matches the text before a goal word that is only a method or a constraint: "by [increasing]", "without [raising]".
_METHOD_OR_CONSTRAINT = re.compile(
    r"\b(?:by|via|through|without|try|trying|consider|may|can|could|not|never|don't|avoid|no)\b(?:(?!while|but)[^.,;\n])*$",
    re.IGNORECASE,
)
# Matches the text after a comparative that states no goal: "[lower] than 50", "[lower] is better".
_AFTER_COMPARATIVE = re.compile(r"(?:\s+\w+)?\s+(?:than|is better)\b|\s*(?:$|[.,;)])", re.IGNORECASE)
_AND = r"(?:and|&|\+|plus|then|also|as\ well\ as)"
_QUOTED_NAME = rf"(?:the\s+)?[`'\"]?({_NAME})(?![\w/@-])[`'\"]?"
# Matches the text after a goal word that applies to two metrics: "[minimize] val_loss and latency_ms".
_SECOND_NAME = re.compile(
    rf"""\s+(?:both\s+)?{_QUOTED_NAME}(?:\s*[,;(]?\s*(?:{_AND}\s+)+|,\s*)(?!please){_QUOTED_NAME}\s*(?:$|[.,;)]|(?:and|on|too)\b)
    | [^.;\n]*?\s(?:as\ well\ as\s|and\s+(?:the\s+)?[a-z]+_\w+\s*(?:$|[.,;](?!\w)|(?:on|in|for|of)\b))""",
    re.IGNORECASE | re.VERBOSE,
)


def has_several_goals(objective: str) -> bool:
    """Whether the objective names more than one goal, as "maximize val_acc and minimize latency_ms" does.

    A constraint ("with latency lower than 50") or a method ("by increasing the width") does not count as a goal.
    """
    goals = set[tuple[str, bool]]()
    for word in _GOAL.finditer(objective):
        before, after = objective[max(0, word.start() - 200) : word.start()], objective[word.end() : word.end() + 200]
        is_comparison = word[0].lower().endswith("er") and _AFTER_COMPARATIVE.match(after)
        if _METHOD_OR_CONSTRAINT.search(before) and goals:
            continue
        if is_comparison and not re.search(r"\b(?:it|and|be|run)\s+$", before):
            continue
        if _SECOND_NAME.match(after):
            return True
        name = re.match(rf"\s+{_QUOTED_NAME}", after)
        goals.add((name[1].lower() if name else word[0], bool(re.match(_VERBS[Direction.MAXIMIZE], word[0].lower()))))
    return len(goals) > 1


def read_objective(objective: str, metric: str | None = None) -> tuple[str | None, Direction | None]:
    """Return the objective's metric and direction, with None for what is unclear.

    If `metric` is given, the direction comes only from a verb directly before that name, as in "reduce the val_loss".
    """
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
    """Whether the matched word is the whole metric name. It is not in "minimize validation loss" or "reduce it"."""
    return (
        match[1].lower() not in ("it", "the") and re.match(_AFTER_METRIC_NAME, match.string[match.end() :]) is not None
    )


def conditions_in(text: str) -> list[str]:
    """Find conditions in `--require` syntax: "least train_time with val_loss <= 3.28" gives ["val_loss<=3.28"]."""
    number = r"-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?(?![\w%]|[.,]\d)"
    found = re.finditer(
        rf"({_NAME})(?:\s*(<=|>=|<|>|==|!=)\s*({number})|(==|!=)([A-Za-z]\w*))",
        text.replace("≤", "<=").replace("≥", ">="),
    )
    return ["".join(filter(None, match.groups())) for match in found]


def objective_warnings(climb: Mapping[str, Any]) -> list[str]:
    """Warnings for where the objective or constraints text disagrees with the settings. Only settings are enforced."""
    metric, direction = read_objective(climb["objective"], climb["metric"])
    metric, direction = (metric, direction) if direction else read_objective(climb["objective"])
    warnings = []
    if direction and (metric, direction) != (climb["metric"], climb["direction"]):
        warnings.append(
            f"The objective says to {direction} {metric}, but the climb will {climb['direction']} {climb['metric']}."
        )
    if has_several_goals(climb["objective"]) and not climb["require"]:
        warnings.append(f"{SEVERAL_GOALS} Only {climb['metric']} is scored. Use --require to set limits on the rest.")
    required = {"".join(condition.split()) for condition in climb["require"]}
    unchecked = [
        text for text in conditions_in(f"{climb['objective']}\n{climb['constraints']}") if text not in required
    ]
    return warnings + [
        f"No run is checked against {text}. To enforce it, use --require '{text}'." for text in unchecked
    ]
