"""Drying takes the water out of a photo that was taken through it, from the photo's histograms alone."""

from typing import Any

import numpy as np

from uwsynth.core.arrays import Image
from uwsynth.core.colour import LUMINANCE
from uwsynth.prepare.levelling import apply_curves, apply_gamma, count_levels, ramp
from uwsynth.water.conditions import Conditions

_CLIPPED_FRACTION = 0.005
# The largest gains on the widest channel, on any other channel, and on the widest channel's colour differences.
_MAX_GAIN, _MAX_WEAK_GAIN, _MAX_COLOUR_GAIN = 4.0, 8.0, 2.0
# A photo whose weakest channel has this fraction of the mean of its strongest keeps all its colour.
_FULL_COLOUR_BALANCE = 0.85
# So does a photo with this much more red than green or blue, which no water has tinted.
_WARM = 0.1
# One grey level is padding if it stands out from its neighbours by this fraction of the pixels.
_LEAST_PADDING = 0.02
_RED, _GREEN, _BLUE = LUMINANCE.tolist()


def dry(rgb: Image, mean: float = Conditions.level_mean, step: int = 1) -> Image:
    """Remove the veil, the cast and the dimness of one underwater photo, as `drying_curves` describes.

    Args:
        rgb: A (height, width, 3) uint8 sRGB photo.
        mean: The mean encoded value to reach, from 0 to 1.
        step: The histograms count one row in this many.

    Returns:
        A new photo of the same shape and type.
    """
    curves, mixing = drying_curves(count_levels(rgb[step // 2 :: step]), mean)
    return apply_curves(rgb, curves[0], mixing[0])


def drying_curves(counts: Any, mean: Any, xp: Any = np) -> tuple[Any, Any]:
    """Return the tone curves that dry a batch of photos, and the matrices that then mix their channels.

    An encoded value x from 0 to 1 in channel c goes through four steps::

        x1 = (x - low_c) / span_c           the veil is the channel's darkest value, and is taken away
        x2 = x1 ^ gamma_c                   gamma from 1/2 to 2 brings the channel's mean to `mean`
        x3 = mean + k_c (x2 - mean)         k is below 1 where the stretch would only amplify noise
        y  = s x3 + (1 - s) grey            colour that the water has destroyed is not invented

    - low_c, span_c: the channel's 0.5 percentile, and the distance to its 99.5 percentile.
    - s: falls from 1 to 0 as the weakest channel's mean falls below the strongest's, and as the spans shrink. No
      curve can mend an empty red channel: by itself, it leaves dark rocks red, and blue water purple. A warm
      photo, taken in air or under a lamp, keeps its colour.
    - grey: the luminance of x3, with each channel also weighted by its mean above the veil.

    None of these has a unit. This combination of standard steps is the project's own.

    Args:
        counts: The (batch, 3, 256) histograms, as floats.
        mean: The mean encoded value to reach, from 0 to 1. A number, or (batch, 1).
        xp: `numpy` or `torch`, to match the arrays.

    Returns:
        The (batch, 3, 256) value x3 of each 8-bit level, and the (batch, 3, 3) matrices that turn x3 into y.
    """
    levels = ramp(256, counts, xp)
    counts = _without_padding(counts, xp)
    histograms = counts / counts.sum(2)[:, :, None]
    cumulative = histograms.cumsum(2)
    low = levels[(cumulative < _CLIPPED_FRACTION).sum(2)]
    span = levels[(cumulative < 1 - _CLIPPED_FRACTION).sum(2)] - low
    widest, target = xp.amax(span, 1)[:, None], mean + xp.zeros_like(span)

    above_veil = (levels - low[:, :, None]).clip(min=0)
    stretched = (above_veil / (span[:, :, None] + 1e-6)).clip(max=1)
    # Each channel counts as a photo of its own, so that each gets its own gamma.
    bent = apply_gamma(stretched.reshape(-1, 1, 256), histograms.reshape(-1, 1, 256), target.reshape(-1, 1), xp)
    contrast = xp.minimum(_MAX_GAIN * widest, _MAX_WEAK_GAIN * span).clip(max=1)[:, :, None]
    curves = contrast * bent.reshape(-1, 3, 256) + (1 - contrast) * target[:, :, None]

    means = (levels * histograms).sum(2) + 1e-6
    balance = (xp.amin(means, 1) / xp.amax(means, 1))[:, None]
    warmth = (means[:, 0] / xp.amax(means[:, 1:], 1) - 1)[:, None]
    balance = balance + (warmth / _WARM).clip(min=0)
    saturation = (balance / _FULL_COLOUR_BALANCE).clip(max=1) * (_MAX_COLOUR_GAIN * widest).clip(max=1)
    identity = xp.eye(3, dtype=counts.dtype, device=counts.device)
    luminance = _RED * identity[0] + _GREEN * identity[1] + _BLUE * identity[2]
    weights = luminance * ((above_veil * histograms).sum(2) + 1e-6)
    grey = (weights / weights.sum(1)[:, None])[:, None]
    return curves, grey + saturation[:, :, None] * (identity - grey)


def _without_padding(counts: Any, xp: Any) -> Any:
    """Take bars and a mosaic's filling out of (batch, 3, 256) histograms. They are one level in all three channels."""
    neighbours = xp.concatenate([counts[..., 1:2], counts[..., :-1]], -1)
    neighbours[..., :-1] = xp.maximum(neighbours[..., :-1], counts[..., 1:])
    spikes = xp.amin(counts - neighbours, 1)[:, None]
    is_padding = spikes > _LEAST_PADDING * counts[:, :1].sum(2)[:, :, None]
    # A little is left, for a photo that is nothing else.
    return counts - 0.999 * spikes * is_padding
