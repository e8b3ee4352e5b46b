"""Tone curves: what a camera's picture style, a transfer between colour spaces or an editor does to each channel.

This model is the project's own.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from uwsynth.core.arrays import Doubles, Floats
from uwsynth.core.randomness import uniform_rows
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
    return np.asarray(bend_levels(tone_parameters([conditions])[:, 0]), np.float32)


def tone_parameters(batch: Sequence[Conditions]) -> Doubles:
    """Draw gamma, s, k and lift for each frame and channel, as a (4, batch, 3, 1) array."""
    amount = np.array([each.tone_curves for each in batch])[:, None]
    drawn = uniform_rows(10, (each.pattern_seed for each in batch), "tone")
    gamma = np.exp(amount * _MAX_LOG_GAMMA * (2 * drawn[:, :3] - 1))
    bend = amount * _MAX_BEND * (2 * drawn[:, [9, 9, 9]] - 1)
    return np.array([gamma, bend, amount * _MAX_LOST_SPAN * drawn[:, 3:6], _MAX_LIFT * drawn[:, 6:9]])[..., None]


def bend_levels(parameters: Any, xp: Any = np) -> Any:
    """Return the (..., 256) curves for `tone_parameters`, or for a part of its batch. `xp` is `numpy` or `torch`."""
    gamma, bend, lost_span, lift = parameters
    curves = xp.linspace(0, 1, 256, device=gamma.device) ** gamma
    curves = curves + bend * curves * (1 - curves) * (2 * curves - 1)
    return curves + lost_span * (lift - curves)
