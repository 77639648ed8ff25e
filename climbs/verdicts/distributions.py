"""The distributions that the rule needs. SciPy is loaded at first use, which spares most processes 45 MB."""

from functools import cache
from importlib import import_module
from types import ModuleType


@cache
def _special() -> ModuleType:
    return import_module("scipy.special")


def t_as_normal(t: float, degrees_of_freedom: float) -> float:
    """The absolute z-score with the same tail probability as this t."""
    return abs(float(_special().ndtri(_special().stdtr(degrees_of_freedom, -abs(t)))))


def t_quantile(share: float, degrees_of_freedom: float) -> float:
    return float(_special().stdtrit(degrees_of_freedom, share))


def f_tail(ratio: float, degrees_above: float, degrees_below: float) -> float:
    return float(_special().fdtrc(degrees_above, degrees_below, ratio))


def t_tails(t: float, degrees_of_freedom: float) -> float:
    """The two-sided p-value of a t statistic."""
    return 2 * float(_special().stdtr(degrees_of_freedom, -abs(t)))
