"""Colour balance and fusion, by Ancuti, Ancuti, De Vleeschouwer and Bekaert (2018).

A white-balanced picture gives two inputs, one gamma-corrected and one sharpened. A Laplacian pyramid blends them, by
weights that favour contrast, saliency and saturation.
"""

import cv2
import numpy as np

from uwsynth.core.arrays import Array, Image
from uwsynth.enhance.baselines.histograms import STRETCHED_QUANTILES, apply_curves, grey_world, stretch_amount
from uwsynth.enhance.baselines.shrinking import shrunk

# The paper gives neither the gamma nor the width of the blur, which is here a fraction of the picture's longer side.
_GAMMA, _UNSHARP_SIGMA = 1.2, 1 / 4
_BLURRED_AT_PX, _SAMPLED_PX = 64, 256
_WEIGHT_FLOOR = 0.1
# The weights and the pyramid take most of the time, and are worked out on a copy with at most this longer side.
_WORKING_PX = 960
_COARSEST_PX = 16


def fusion(rgb: Image) -> Image:
    """Enhance a (height, width, 3) uint8 sRGB picture, and return another like it."""
    balanced = grey_world(_compensated(rgb))
    corrected = apply_curves(balanced, np.tile(255 * np.linspace(0, 1, 256) ** _GAMMA, (3, 1)))
    sharpened = _sharpened(balanced)
    first, second = shrunk(corrected, _WORKING_PX), shrunk(sharpened, _WORKING_PX)
    share = _weight(second)
    share /= share + _weight(first)
    shares = _gaussian_pyramid(share)
    # The two shares add up to 1, so one pyramid of the inputs' difference does the work of two.
    differences = cv2.split(cv2.subtract(second, first, dtype=cv2.CV_32F))
    changes = [_weighted_by_level(difference, shares) for difference in differences]
    if first.shape == rgb.shape:
        return np.asarray(cv2.add(first, cv2.merge(changes), dtype=cv2.CV_8U), np.uint8)
    # Detail that is finer than the small copy is blended by the finest share, and the pyramid corrects the rest.
    correction = cv2.merge([change - share * each for change, each in zip(changes, differences, strict=True)])
    size = rgb.shape[1::-1]
    blended = cv2.blendLinear(corrected, sharpened, cv2.resize(1 - share, size), cv2.resize(share, size))
    raised = cv2.resize(cv2.convertScaleAbs(correction, beta=128), size)  # Bytes cannot hold a negative change.
    return np.asarray(cv2.addWeighted(blended, 1, raised, 1, -128, blended), np.uint8)


def _compensated(rgb: Image) -> Image:
    """Add some of the green channel to red, and to blue in turbid water, where these are weak (equations 4 and 5)."""
    channels, means = list(cv2.split(rgb)), cv2.mean(rgb)
    for index in (0, 2):
        if (shortfall := (means[1] - means[index]) / 255) > 0:
            added = cv2.multiply(cv2.bitwise_not(channels[index]), channels[1], scale=shortfall / 255)
            channels[index] = cv2.add(channels[index], added)
    return np.asarray(cv2.merge(channels), np.uint8)


def _sharpened(rgb: Image) -> Image:
    """Average the picture with its own detail, stretched to the full range: normalised unsharp masking."""
    detail = cv2.subtract(rgb, _blurred(rgb), dtype=cv2.CV_16S)
    # Percentiles stand for the extremes, because one glint would otherwise leave the detail faint.
    step = max(min(rgb.shape[:2]) // _SAMPLED_PX, 1)
    low, high = np.quantile(detail[::step, ::step], STRETCHED_QUANTILES)
    gain, share = 255 / max(high - low, 1), stretch_amount(high - low) / 2
    stretched = cv2.addWeighted(detail, gain, detail, 0, -gain * low, dtype=cv2.CV_8U)
    return np.asarray(cv2.addWeighted(rgb, 1 - share, stretched, share, 0), np.uint8)


def _blurred(rgb: Image) -> Array:
    """Apply the wide Gaussian blur to a small copy, where it is much faster and nearly the same."""
    small = cv2.GaussianBlur(shrunk(rgb, _BLURRED_AT_PX), (0, 0), _UNSHARP_SIGMA * min(_BLURRED_AT_PX, max(rgb.shape)))
    return np.asarray(cv2.resize(small, rgb.shape[1::-1]))


def _weight(rgb: Image) -> Array:
    """Return the sum of the Laplacian contrast, saliency and saturation weights, where white is 1."""
    luminance = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    contrast = np.abs(cv2.Laplacian(luminance, cv2.CV_32F))
    # Achanta's saliency is each slightly blurred pixel's distance from the mean colour, in CIELAB.
    lab = cv2.GaussianBlur(cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab), (5, 5), 0)
    saliency = _distance(lab, np.array(cv2.mean(lab)[:3], np.float32))
    saturation = _distance(rgb, [luminance] * 3) / np.float32(np.sqrt(3))
    return np.asarray((contrast + saliency + saturation) / 255 + _WEIGHT_FLOOR)


def _distance(picture: Array, centre: Array | list[Array]) -> Array:
    """Return each pixel's Euclidean distance from a centre, which has a number or a plane for each channel."""
    squares = np.zeros(picture.shape[:2], np.float32)
    for channel, middle in zip(cv2.split(picture), centre, strict=True):
        difference = np.subtract(channel, middle, dtype=np.float32)
        squares += np.square(difference, out=difference)
    return np.sqrt(squares, out=squares)


def _gaussian_pyramid(plane: Array) -> list[Array]:
    levels = [plane]
    while min(levels[-1].shape) >= 2 * _COARSEST_PX:
        levels.append(cv2.pyrDown(levels[-1]))
    return levels


def _weighted_by_level(plane: Array, shares: list[Array]) -> Array:
    """Multiply each level of a plane's Laplacian pyramid by its share, and add the levels up again."""
    if len(shares) == 1:
        return np.asarray(plane * shares[0])
    coarser, size = cv2.pyrDown(plane), plane.shape[::-1]
    band = (plane - cv2.pyrUp(coarser, dstsize=size)) * shares[0]
    return np.asarray(band + cv2.pyrUp(_weighted_by_level(coarser, shares[1:]), dstsize=size))
