"""NumPy's functions for `Lanes`. A kernel hands this module, as `xp`, to a formula that tensors use too."""

from math import log as _log

from uwsynth.compiled.jit import inlined
from uwsynth.compiled.lanes import Lanes, floor, from_bits, sqrt, take, to_bits, where_less

__all__ = ["clip", "exp", "floor", "log", "sqrt", "take"]

_LOG_2 = _log(2)
_EXPONENT_STEP, _EXPONENT_BIAS = 2.0**23, 127


@inlined
def clip(value: Lanes, low: float, high: float) -> Lanes:
    """NaN becomes `low`."""
    value = where_less(low, value, value, low)
    return where_less(value, high, value, high)


@inlined
def _two_to(whole: Lanes) -> Lanes:
    return from_bits((whole + _EXPONENT_BIAS) * _EXPONENT_STEP)


@inlined
def exp(value: Lanes) -> Lanes:
    """To five digits, from -80 to 80."""
    octaves = floor(value * (1 / _LOG_2) + 0.5)
    x = value - octaves * _LOG_2
    return _two_to(octaves) * (((((x * (1 / 120) + 1 / 24) * x + 1 / 6) * x + 0.5) * x + 1) * x + 1)


@inlined
def log(value: Lanes) -> Lanes:
    """To five digits, of a positive number."""
    octaves = floor(to_bits(value) * (1 / _EXPONENT_STEP) + 0.5) - _EXPONENT_BIAS
    nearest = _two_to(octaves)
    x = (value - nearest) / (value + nearest)
    return octaves * _LOG_2 + x * (2 + x * x * (2 / 3 + x * x * 0.4))
