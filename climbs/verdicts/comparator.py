"""Measures gains against the noise of one snapshot."""

import math
from collections.abc import Sequence

from autolab.climbs.verdicts import thresholds
from autolab.climbs.verdicts.decisions import Evidence
from autolab.climbs.verdicts.drift import noise_under
from autolab.climbs.verdicts.limits import Limits
from autolab.climbs.verdicts.margin import Margin
from autolab.climbs.verdicts.noise import Noise, learn_noise, noise_of_every_run
from autolab.climbs.verdicts.outdated import since_drift, without_outdated_runs
from autolab.climbs.verdicts.samples import drop_outlier, mean, rounding, usual_resolution, values
from autolab.climbs.verdicts.snapshot import Experiment, Reading, Sample, Snapshot

_FLOAT_SLACK = 1e-9
"""Relative to a score, a difference this small comes from binary arithmetic on printed decimals."""
_DRIFTING = "Scores are drifting, so it is compared with the better of main's runs just before and after its own."


class Comparator:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self.policy, self.drift = without_outdated_runs(snapshot), snapshot.policy, snapshot.drift
        self.all_runs_of_main = main = snapshot.main
        # Main may be an old revision, but its runs are the best guide to today's noise.
        self.history = [*(sample for sample in snapshot.history if sample.readings != main.readings), main]
        self.noise = noise_under(self.drift) if self.drift.is_ongoing else self._learn(None)
        self.sd = self.noise.sd if self.noise else 0.0
        noises = {limit.name: self._learn(limit.name) for limit in self.policy.limits}
        self.limits = Limits(self.policy.limits, self.snapshot.main, noises)

    def _learn(self, name: str | None) -> Noise | None:
        if self.policy.repeats == 1:
            return None
        history = self.history if name else since_drift(self.history, self.drift)
        # With two runs of each change, leaving out the screens would leave nothing to learn from.
        return noise_of_every_run(history, name) if self.policy.repeats == 2 else learn_noise(history, name)

    @property
    def is_exact(self) -> bool:
        """Whether every repeat so far has given the very same score."""
        return self.noise is not None and not self.sd

    @property
    def has_seen_erratic_runs(self) -> bool:
        """Whether the runs of some recent revision were much further apart than the noise explains."""
        scores = (values(sample.readings[:3]) for sample in self.history if sample.readings)
        return any(max(each) - min(each) > thresholds.ERRATIC_SDS * self.sd for each in scores)

    @property
    def unit(self) -> float:
        """The unit that gains are measured in: the noise, or the last printed digit if the score is deterministic."""
        return usual_resolution(self.history) if self.is_exact else self.sd

    def gain(self, readings: Sequence[Reading], base: Sample) -> float:
        return self.policy.direction.gain(mean(values(readings)), over=mean(_base_scores(base)))

    def screened_gain(self, experiment: Experiment) -> float:
        """The screening run's gain over the base's current mean, which may rest on more runs than at screening."""
        return self.gain([experiment.screen], experiment.base)

    def margin(self, readings: Sequence[Reading], base: Sample, witnesses: Sequence[Reading] = ()) -> Margin:
        """The gain and its standard error.

        `witnesses` are all of the revision's runs. If they show that it is noisier than main, its own noise is used.
        """
        gain = self.gain(readings, base)
        if not self.noise or not self.sd:
            return Margin(gain)
        # While the score drifts, a revision's runs differ for that reason, and say nothing of its noise.
        own = self.noise if self.drift.is_ongoing else self.noise.judging(values(witnesses or readings))
        error = math.hypot(own.sd / math.sqrt(len(readings)), self.sd / math.sqrt(len(_base_scores(base))))
        return Margin(gain, error, own.degrees_of_freedom)

    def exceeds_min_gain(self, gain: float) -> bool:
        return gain > self.policy.min_gain * (1 + _FLOAT_SLACK)

    def is_lost_in_rounding(self, gain: float, readings: Sequence[Reading], base: Sample) -> bool:
        """Whether the score is rounded more coarsely than its noise, and the gain is at most one rounding step."""
        digit = self._rounding(readings, base)
        is_coarse = digit > max(2 * self.sd, _FLOAT_SLACK * abs(readings[0].score))
        return self.noise is not None and is_coarse and 0 <= gain < 1.01 * digit

    def _rounding(self, readings: Sequence[Reading], base: Sample) -> float:
        return min(rounding([*readings, *base.readings]), usual_resolution(self.history))

    def evidence(
        self, readings: Sequence[Reading], base: Sample, remark: str = "", witnesses: Sequence[Reading] = ()
    ) -> Evidence:
        margin = self.margin(readings, base, witnesses)
        return Evidence(
            scores=tuple(values(readings)),
            base_scores=tuple(_base_scores(base)),
            gain=margin.size,
            interval=margin.interval,
            noise=self.noise.sd if self.noise else None,
            one_seed_only=self.is_exact,
            remark=remark or (_DRIFTING if self.drift.is_ongoing else ""),
        )

    def why_too_small(self, gain: float, readings: Sequence[Reading], base: Sample) -> str:
        """A sentence for people if `--min-gain` or rounding is why a gain does not count, or else an empty string."""
        if gain > 0 and not self.exceeds_min_gain(gain):
            return f"The gain is no more than the minimum of {self.policy.min_gain:g}."
        if self.is_lost_in_rounding(gain, readings, base):
            digit = self._rounding(readings, base)
            return f"Any gain is lost in rounding: the score is printed in steps of {digit:g}, so print more digits."
        return ""


def _base_scores(base: Sample) -> list[float]:
    return drop_outlier(values(base.readings))
