"""A verdict's numbers, in words."""

from collections.abc import Mapping
from typing import Any

from autolab.common.figures import figure


def gain_text(evidence: Mapping[str, Any]) -> str:
    """The gain as text, such as "0.12 (90% interval 0.1 to 0.14)". Positive is better."""
    gain = figure(evidence["gain"], 3)
    if interval := evidence["interval"]:
        return f"{gain} (90% interval {figure(interval[0], 3)} to {figure(interval[1], 3)})"
    return f"{gain} (one seed only)" if evidence["one_seed_only"] else gain


def in_lines(evidence: Mapping[str, Any]) -> list[str]:
    scores, base = (" ".join(figure(score, 6) for score in evidence[key]) for key in ("scores", "base_scores"))
    return [
        f"Gain in {evidence['metric']}: {gain_text(evidence)}",
        f"Scores with it: {scores}",
        f"Scores without: {base}",
    ]
