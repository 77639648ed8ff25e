"""Turning what was read from a run's log and files into its measurement."""

import math
from collections.abc import Sequence
from dataclasses import replace

from autolab.scores.curves import Curve
from autolab.scores.ledger import Ledger
from autolab.scores.measurement import Measurement, Scoring
from autolab.scores.names import Fit
from autolab.scores.numbers import value_of
from autolab.scores.watches import ConditionWatch, ScoreWatch

MAX_METRICS = 150
MAX_SERIES = 40
_MAX_WORD_CHARS = 40


def source_of_score(ledgers: Sequence[Ledger]) -> Ledger:
    """The first of those whose name for the score matches best."""
    return max(ledgers, key=lambda ledger: ledger.score.fit if ledger.score.curve.count else Fit.NONE)


def summarize(scoring: Scoring, log: Ledger, files: Sequence[Ledger], tracked: Sequence[Ledger] = ()) -> Measurement:
    ledgers = [*files, log, *tracked]
    source = source_of_score(ledgers)
    ledgers.sort(key=lambda ledger: ledger is not source and ledger not in files)
    limited, unmet = _conditions(ledgers, source if scoring.pick == "best" else None)
    curves = _curves(ledgers)
    metrics = {name: value for name, (last, _) in curves.items() if math.isfinite(value := value_of(last))}
    series = {name: points for name, (_, curve) in list(curves.items())[:MAX_SERIES] if (points := curve.points())}
    measurement = _score(scoring, source.score, from_file=source is not log)
    is_by_position = source.score.curve.steps is None and curves.get(scoring.metric, ())[1:] == (source.score.curve,)
    if scoring.pick == "best" and measurement.score is not None and is_by_position:
        series[scoring.metric] = sorted({*series[scoring.metric], (source.score.best_position, measurement.score)})
    return replace(measurement, metrics=metrics, series=series, limited=limited, unmet=unmet)


def _score(scoring: Scoring, watch: ScoreWatch, *, from_file: bool) -> Measurement:
    if not watch.curve.count:
        return Measurement(problem="no_metric")
    if not math.isfinite(watch.value):
        return Measurement(problem="not_finite", line=watch.last.shown())
    sighting = watch.best if scoring.pick == "best" else watch.last
    resolution = watch.resolution(sighting, from_file=from_file)
    return Measurement(value_of(sighting.printed), line=sighting.shown(), resolution=resolution)


def _curves(ledgers: Sequence[Ledger]) -> dict[str, tuple[str, Curve]]:
    """Each name's last value in the most trusted source, and its longest curve. The score and conditions come first."""
    score, limits = ledgers[0].score, {watch.key for watch in ledgers[0].conditions}
    found: dict[str, list[Curve]] = {}
    for ledger in ledgers:
        for key, curve in (ledger.curves | {score.key: ledger.score.curve}).items():
            if curve.count:
                found.setdefault(key, []).append(curve)
    longest = {key: max(curves, key=lambda curve: curve.count) for key, curves in found.items()}
    keys = sorted(found, key=lambda key: (key != score.key, key not in limits, -longest[key].count))
    return {found[key][0].name: (found[key][0].last, longest[key]) for key in keys[:MAX_METRICS]}


def _conditions(ledgers: Sequence[Ledger], best_in: Ledger | None) -> tuple[dict[str, float], list[str]]:
    limited, unmet = {}, []
    for watches in zip(*(ledger.conditions for ledger in ledgers), strict=True):
        condition, seen = watches[0].condition, [watch for watch in watches if watch.last]
        if not seen:
            unmet.append(f"{condition}: {condition.name} was never printed")
        elif not condition.is_noisy:
            unmet += [_unmet_message(watch, watch.breach) for watch in seen if watch.breach][:1]
        else:
            printed = seen[0].at_best if best_in and seen[0] in best_in.conditions else seen[0].last
            if math.isfinite(value := value_of(printed)):
                limited[condition.name] = value
            else:
                unmet.append(_unmet_message(seen[0], printed))
    return limited, unmet


def _unmet_message(watch: ConditionWatch, printed: str) -> str:
    return f"{watch.condition}: {watch.name} was {printed[:_MAX_WORD_CHARS]}"
