"""Tone curves: what a camera's picture style, a transfer between colour spaces or an editor does to each channel.

This model is the project's own.
"""

import numpy as np

from uwsynth.core.arrays import Floats
from uwsynth.core.randomness import uniform
from uwsynth.water.conditions import Conditions

_MAX_LOG_GAMMA, _MAX_BEND = 0.63, 1.0
_MAX_LOST_SPAN, _MAX_LIFT = 0.9, 0.7


def tone_curves(conditions: Conditions) -> Floats:
    """Draw a rising curve for each channel.

    An encoded value x from 0 to 1 goes through three steps::

        x1 = x ^ gamma                            gamma from 0.53 to 1.88, for each channel
        x2 = x1 + s x1 (1 - x1) (2 x1 - 1)        an S-curve or its inverse, with s from -1 to 1 for all channels
        y  = (1 - k) x2 + k lift                  k from 0 to 0.9 and lift from 0 to 0.7, for each channel

    Those are the ranges where `tone_curves` is 1. It is a factor on log(gamma), s and k.

    Args:
        conditions: `tone_curves` and `pattern_seed` are read.

    Returns:
        The (3, 256) new value of each 8-bit level of red, green and blue, from 0 to 1.
    """
    amount, drawn = conditions.tone_curves, uniform(10, conditions.pattern_seed, "tone")
    gamma, lost_span, lift = drawn[:9].reshape(3, 3, 1)
    curves = np.linspace(0, 1, 256) ** np.exp(amount * _MAX_LOG_GAMMA * (2 * gamma - 1))
    curves += amount * _MAX_BEND * (2 * drawn[9] - 1) * curves * (1 - curves) * (2 * curves - 1)
    curves += amount * _MAX_LOST_SPAN * lost_span * (_MAX_LIFT * lift - curves)
    return np.asarray(curves, np.float32)
