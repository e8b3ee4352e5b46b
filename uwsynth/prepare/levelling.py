"""Levelling removes a room's tint and dim exposure from a photo, so that a network does not learn to add them."""

from typing import Any

import numpy as np

from uwsynth.compiled.jit import kernel
from uwsynth.core.arrays import Array, Doubles, Image
from uwsynth.core.colour import decode_srgb, encode_srgb
from uwsynth.water.conditions import Conditions

_CLIPPED_FRACTION = 0.005
_PIXELS_AT_ONCE = 4
_NO_MIXING = np.eye(3)
# These limits keep a close-up of one colour, or a blank wall, from being stretched into grey noise.
_MAX_GAIN, _MIN_SPAN = 4.0, 0.125
# Levelling fades out between these ratios of mean green or blue to red light. NYU's rooms stay below the first.
_LEVELLED_CAST, _KEPT_CAST = 1.5, 2.5


def level(rgb: Image, mean: float = Conditions.level_mean, cool: bool = False, step: int = 1) -> Image:
    """Remove the tint and the dim exposure of one photo, with the curves of `levelling_curves`.

    Args:
        rgb: A (height, width, 3) uint8 sRGB photo.
        mean: The mean encoded value to reach, from 0 to 1.
        cool: Whether to level even a photo with a strong blue or green cast.
        step: The histograms count one row in this many.

    Returns:
        A new photo of the same shape and type.
    """
    return apply_curves(rgb, levelling_curves(count_levels(rgb[step // 2 :: step]), mean, cool)[0])


def count_levels(rgb: Image) -> Doubles:
    """Return the histograms of one uint8 photo as a batch of one, (1, 3, 256)."""
    counts = np.zeros((1, 3, 256))
    _count_levels(_flat(rgb), np.zeros((3 * _PIXELS_AT_ONCE, 256), np.uint32), counts[0])
    return counts


def apply_curves(rgb: Image, curves: Doubles, mixing: Doubles = _NO_MIXING) -> Image:
    """Return a uint8 photo after (3, 256) curves, which give the new value of each level from 0 to 1.

    The (3, 3) matrix `mixing` then makes each channel a weighted mean of the three.
    """
    result = np.empty(rgb.shape, np.uint8)
    _apply_curves(_flat(rgb), curves, mixing, np.zeros((3, 256), np.uint64), result.reshape(-1))
    return result


def _flat(rgb: Image) -> Image:
    """Return the levels in one read-only row, because Numba would compile again for a writable array."""
    levels = rgb.ravel()
    levels.flags.writeable = False
    return levels


@kernel
def _count_levels(levels: Image, tallies: Array, counts: Doubles) -> None:
    """Neighbouring pixels are often equal, so each has its own tally and need not wait for the one before it."""
    whole = len(levels) // (3 * _PIXELS_AT_ONCE)
    for group in range(whole):
        for at in range(3 * _PIXELS_AT_ONCE):
            tallies[at, levels[np.uint64(3 * _PIXELS_AT_ONCE * group + at)]] += 1
    for at in range(3 * _PIXELS_AT_ONCE * whole, len(levels)):
        counts[at % 3, levels[at]] += 1
    for at in range(3 * _PIXELS_AT_ONCE):
        for level in range(256):
            counts[at % 3, level] += tallies[at, level]


@kernel
def _apply_curves(levels: Image, curves: Doubles, mixing: Doubles, shares: Array, result: Image) -> None:
    """A word of `shares` holds what one level adds to red, to green and to blue: 16 bits each, in 256ths of a level."""
    for channel in range(3):
        for level in range(256):
            curved = np.rint(255 * curves[channel, level])
            for mixed in range(3):
                # The 128 makes the sum of the three shares round to the nearest level.
                share = np.uint64(256 * mixing[mixed, channel] * curved + (128.5 if mixed == channel else 0.5))
                shares[channel, level] |= share << np.uint64(16 * mixed)
    for pixel in range(len(levels) // 3):
        red, green, blue = np.uint64(3 * pixel), np.uint64(3 * pixel + 1), np.uint64(3 * pixel + 2)
        word = shares[0, levels[red]] + shares[1, levels[green]] + shares[2, levels[blue]]
        result[red], result[green], result[blue] = word >> 8, word >> 24, word >> 40


def levelling_curves(counts: Any, mean: Any, cool: Any, xp: Any = np) -> Any:
    """Return the tone curves that level a batch of photos, from their histograms.

    An encoded value x from 0 to 1 in channel c goes through four steps::

        x1 = encode(decode(x) mean(m) / m_c)      grey-world balance, with gains from 1/4 to 4
        x2 = (x1 - low) / (high - low)            percentile stretch
        x3 = x2 ^ gamma                           gamma from 1/2 to 2
        y  = x3 + k (x - x3)

    - m_c: the mean of channel c in linear light.
    - low, high: the 0.5 and 99.5 percentiles of x1 over all channels. The stretch is skipped if they are close.
    - gamma: the exponent that brings the photo's mean to `mean`.
    - k: a weight that rises from 0 to 1 as max(m_g, m_b) / m_r goes from 1.5 to 2.5. Rooms have warm light, so a
      strong blue or green cast is the subject's own colour, and is kept.

    None of these has a unit. This combination of standard steps is the project's own.

    Args:
        counts: The (batch, 3, 256) histograms, as floats.
        mean: The mean encoded value to reach, from 0 to 1. A number, or (batch, 1).
        cool: 1 to level even a photo with a strong blue or green cast, and otherwise 0. A number, or (batch, 1).
        xp: `numpy` or `torch`, to match the arrays.

    Returns:
        The (batch, 3, 256) new value of each 8-bit level, from 0 to 1.
    """
    levels = ramp(256, counts, xp)
    histograms, linear = counts / counts.sum((1, 2))[:, None, None], decode_srgb(levels, xp)
    means = (histograms * linear).sum(2)[:, :, None] + 1e-9
    gains = (means.sum(1)[:, None] / 3 / means).clip(1 / _MAX_GAIN, _MAX_GAIN)
    curves = encode_srgb((linear * gains).clip(max=1), xp)
    curves = _stretch(curves, histograms, xp)
    curves = apply_gamma(curves, histograms, mean, xp)
    if cool is True:
        return curves

    cast = xp.maximum(means[:, 1], means[:, 2]) / means[:, 0]
    kept = ((cast - _LEVELLED_CAST) / (_KEPT_CAST - _LEVELLED_CAST)).clip(0, 1) * (1 - cool)
    return curves + kept[:, :, None] * (levels - curves)


def ramp(count: int, like: Any, xp: Any) -> Any:
    """Return `count` evenly spaced values from 0 to 1, with the type and the device of `like`."""
    return xp.arange(count, dtype=like.dtype, device=like.device) / (count - 1)


def _stretch(curves: Any, histograms: Any, xp: Any) -> Any:
    """Stretch the curves so that each photo's low and high percentiles, over all channels, become 0 and 1."""
    photos, values = xp.arange(len(curves), device=curves.device)[:, None], curves.reshape(-1, 3 * 256)
    order = values.argsort(1)
    cumulative = histograms.reshape(-1, 3 * 256)[photos, order].cumsum(1)

    def quantile(fraction: float) -> Any:
        rank = (cumulative < fraction).sum(1)[:, None]
        return values[photos, order[photos, rank]][:, None]

    low, high = quantile(_CLIPPED_FRACTION), quantile(1 - _CLIPPED_FRACTION)
    return xp.where(high - low >= _MIN_SPAN, ((curves - low) / (high - low + 1e-12)).clip(0, 1), curves)


def apply_gamma(curves: Any, histograms: Any, mean: Any, xp: Any) -> Any:
    """Raise the curves to the power that gives each photo this mean, interpolated between a few trial powers."""
    # The trials are 2^(k/4) for k from -4 to 4. Squaring gives the trial four places on, and is quicker than a power.
    powers = [curves**0.5, *(curves**2 ** (k / 4) for k in (-3, -2, -1)), curves]
    powers += [power * power for power in powers[1:]]
    reached = (xp.concatenate(powers, 1).reshape(len(curves), 9, *curves.shape[1:]) * histograms[:, None]).sum((2, 3))
    # The mean falls as gamma grows. The part of the trials that stays above the target therefore locates log(gamma).
    above = ((reached[:, :-1] - mean) / (reached[:, :-1] - reached[:, 1:] + 1e-12)).clip(0, 1).sum(1)
    return curves ** (2 ** (above / 4 - 1))[:, None, None]
