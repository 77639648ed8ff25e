"""Everything read so far from one source, the log or a metrics file."""

from collections.abc import Iterable

from autolab.scores.curves import Curve
from autolab.scores.measurement import Scoring
from autolab.scores.names import Fit, fits_of, key_of, names_in
from autolab.scores.pairs import Field, Role, join_spans
from autolab.scores.watches import ConditionWatch, ScoreWatch, Watch

_MAX_CURVES = 400
_MAX_ROUTES = 4096
_MAX_NAME_BYTES = 64
_READ_IN_FULL = (Role.APART, Role.IMPLIED, Role.MATCHED, Role.WORD)
_MAX_FIT = {Role.IMPLIED: Fit.NEAR, Role.LISTED: Fit.NEAR, Role.REMEMBERED: Fit.LAST_RESORT}
_Route = tuple[Curve | None, tuple[tuple[Watch, Fit], ...]]


class Ledger:
    def __init__(self, scoring: Scoring) -> None:
        self.score = ScoreWatch(scoring.metric, scoring.direction)
        self.conditions = [ConditionWatch(condition) for condition in scoring.conditions]
        self.curves: dict[str, Curve] = {}
        """The curve of every metric but the score, by `key_of` its name."""
        self._by_regex = bool(scoring.regex)
        self._routes: dict[tuple[str, Role], _Route] = {}

    @property
    def watches(self) -> list[Watch]:
        return [self.score, *self.conditions]

    def record(self, line: str, fields: Iterable[Field], style: object = None) -> None:
        for name, start, end, role, name_spans in fields:
            if name_spans:
                name = join_spans(line, name_spans)
                if role is Role.REPEATED and name.rpartition(" ")[2] in line[: name_spans[-1][0]]:
                    continue
            curve, watches = self._routes.get((name, role)) or self._route(name, role)
            if curve:
                curve.add(line[start:end])
            for watch, fit in watches:
                watch.see(fit, line, start, end, style)
        if self.score.has_new_best:
            self.score.has_new_best = False
            for condition in self.conditions:
                condition.at_best = condition.last

    def _route(self, phrase: str, role: Role) -> _Route:
        """Find and cache the curve and the watches that receive a phrase's values."""
        watches = tuple(self._watches_of(phrase, role))
        is_score = (self.score, Fit.EXACT) in watches
        is_listed = role in (Role.STATED, Role.LISTED, Role.APART, Role.REPEATED) or (
            role is Role.IN_PASSING and watches
        )
        curve = None
        if is_listed and not is_score:
            curve = self._curve(phrase if role is Role.APART else names_in(phrase)[-1])
        if len(self._routes) >= _MAX_ROUTES:
            self._routes.clear()
        self._routes[phrase, role] = curve, watches
        return curve, watches

    def _watches_of(self, phrase: str, role: Role) -> Iterable[tuple[Watch, Fit]]:
        fits = {key_of(phrase): Fit.EXACT} if role in _READ_IN_FULL else fits_of(phrase)
        for watch in self.watches:
            if (fit := fits.get(watch.key)) and self._accepts(watch, role):
                yield watch, _MAX_FIT.get(role, fit)

    def _accepts(self, watch: Watch, role: Role) -> bool:
        if role is Role.WORD:
            return isinstance(watch, ConditionWatch) and not watch.condition.is_noisy
        return role is Role.MATCHED or not (self._by_regex and watch.key == self.score.key)

    def _curve(self, name: str) -> Curve | None:
        if not name or len(name.encode()) > _MAX_NAME_BYTES:
            return None
        if (key := key_of(name)) not in self.curves:
            if len(self.curves) >= _MAX_CURVES:
                self._forget_rare_names()
            self.curves[key] = Curve(" ".join(name.split()))
        return self.curves[key]

    def _forget_rare_names(self) -> None:
        commonest = sorted(self.curves.items(), key=lambda item: -item[1].count)
        self.curves = dict(commonest[: _MAX_CURVES // 2])
        self._routes.clear()
