"""Guessing whether a climb's score depends on the machine's speed, where nobody has said with `--timed`.

A wrong yes only makes commands wait for runs, and a wrong no can change a score. So the word lists are generous.
"""

import re
from collections.abc import Iterable

_IN_A_NAME = re.compile(
    r"""
      time(?!step)|latenc|duration|elapsed|throughput|speed|bandwidth|wall_?clock|faster
    | (?<![a-z]) (?:
        [mnuµ]?s(?:ec(?:ond)?s?)? | (?:milli|micro|nano)(?:s|seconds?) | min(?:utes|s) | hours? | hrs? | cycles
      | [fqrtis]ps | [kmg]bps | [kmg]?hz | [gtp]?flops | [mh]fu | rtf | ttft | tpot | p(?:50|90|95|99)
    ) (?![a-z])
    """,
    re.VERBOSE,
)
_TIME_BUDGET = re.compile(r"wall[- ]?(?:clock|time)|time[- ]budget|fixed (?:\w+ )?time", re.IGNORECASE)
_IN_AN_OBJECTIVE = re.compile(
    r"\b(?:fast(?:er|est)?|speed(?:up)?|latency|throughput|run ?time|\d+[- ](?:sec(?:ond)?|min(?:ute)?|hour)s?)\b",
    re.IGNORECASE,
)


def looks_timed(names: Iterable[str], objective: str, constraints: str) -> bool:
    """`names` are the metric's and those in `--require`. Training for a fixed time counts too: less gets done in it."""
    spelled = (re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", "_", name).lower() for name in names)
    return any(map(_IN_A_NAME.search, spelled)) or bool(
        _IN_AN_OBJECTIVE.search(objective) or _TIME_BUDGET.search(f"{objective}\n{constraints}")
    )
