"""Samplers for a recipe's values. A value is a constant, or a table such as `{ uniform = [0, 1] }`."""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from statistics import NormalDist
from typing import Any

from uwsynth.errors import SettingError, unknown
from uwsynth.water.limits import Limits, check_number

Sampler = Callable[[float], Any]
"""A function that turns a uniform random number in (0, 1) into a value of a field."""
# Numbers are drawn to six decimals.
_STEPS_IN_ONE = 1e6


def choice(options: Any, weights: Any, check: Callable[[Any], Any]) -> Sampler:
    """Return a sampler that picks one of some options.

    Args:
        options: The list to pick from.
        weights: The relative chance of each option, or None for equal chances.
        check: Returns an option in its stored form, or raises SettingError.
    """
    if not isinstance(options, list | tuple) or not options:
        raise SettingError("choice takes a list with at least one item")
    values = [check(option) for option in options]
    weights = [1] * len(values) if weights is None else weights
    if not isinstance(weights, list | tuple) or len(weights) != len(values):
        raise SettingError(f"weights must be a list of {len(values)} numbers")
    cumulative = list(accumulate(check_number(weight, (0, 1e12)) for weight in weights))
    if not cumulative[-1]:
        raise SettingError("the weights are all zero")
    return lambda u: values[bisect_left(cumulative, u * cumulative[-1])]


def constant_or_choice(value: Any, check: Callable[[Any], Any]) -> Sampler:
    """Return a sampler for one value or a `choice` table. Each possible value goes through `check`."""
    if not isinstance(value, Mapping):
        constant = check(value)
        return lambda u: constant
    if "choice" not in value or value.keys() - {"choice", "weights"}:
        raise SettingError("give one value or { choice = [...], weights = [...] }")
    return choice(value["choice"], value.get("weights"), check)


def number(value: Any, limits: Limits) -> Sampler:
    """Return a sampler for a number, a `choice` table or a distribution, whose draws are clipped to `limits`."""
    if isinstance(value, list | tuple):
        raise SettingError(f"a list is not a number; for a range write {{ uniform = {list(value)} }}")
    if not isinstance(value, Mapping) or "choice" in value:
        return constant_or_choice(value, lambda item: check_number(item, limits))
    if len(value) != 1:
        raise SettingError("name one distribution, such as { uniform = [0, 1] }")
    ((kind, arguments),) = value.items()
    if kind not in _QUANTILES:
        raise unknown("distribution", kind, [*_QUANTILES, "choice"])
    if not isinstance(arguments, list | tuple) or len(arguments) != 2:
        raise SettingError(f"{kind} takes two numbers")
    quantile = _QUANTILES[kind](arguments, limits)
    low, high = map(float, limits)

    def sample(u: float) -> float:
        drawn = round(quantile(u) * _STEPS_IN_ONE) / _STEPS_IN_ONE
        return low if drawn < low else high if drawn > high else drawn

    return sample


def _bounds(arguments: Sequence[Any], limits: Limits) -> Limits:
    low, high = (check_number(argument, limits) for argument in arguments)
    if low > high:
        raise SettingError(f"write the lower bound first: [{high:g}, {low:g}]")
    return low, high


def _uniform(arguments: Sequence[Any], limits: Limits) -> Sampler:
    low, high = _bounds(arguments, limits)
    return lambda u: low + (high - low) * u


def _log_uniform(arguments: Sequence[Any], limits: Limits) -> Sampler:
    low, high = _bounds(arguments, limits)
    if low <= 0:
        raise SettingError("log_uniform needs bounds above 0")
    return lambda u: low * (high / low) ** u


def _normal(arguments: Sequence[Any], limits: Limits) -> Sampler:
    mean, deviation = check_number(arguments[0], limits), check_number(arguments[1], (0, 1e12))
    return lambda u: mean + deviation * NormalDist().inv_cdf(u)


# Each checks its two arguments and returns the inverse of its cumulative distribution function.
_QUANTILES = {"uniform": _uniform, "log_uniform": _log_uniform, "normal": _normal}
