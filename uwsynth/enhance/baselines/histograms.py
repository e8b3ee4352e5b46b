"""The baselines that work from histograms. Each takes and returns (height, width, 3) uint8 sRGB."""

import cv2
import numpy as np

from uwsynth.core.arrays import Array, Doubles, Image

STRETCHED_QUANTILES = 0.005, 0.995
_LEVELS = np.arange(256.0)
# Below the first spread a picture is only noise. Up to the second the stretch fades in, so that video does not jump.
_EMPTY_SPREAD_LEVELS = 8, 16
_CLAHE_CLIP_LIMIT, _CLAHE_TILES = 2.0, 8
# A tile needs a few pixels for each of its 256 bins. With fewer, OpenCV's whole-number counts brighten the picture.
_SMALLEST_TILE_PX = 32


def auto_levels(rgb: Image) -> Image:
    """Stretch each channel's 0.5 and 99.5 percentiles to black and white.

    A channel with no spread stays as it is. So does a picture in which no channel has more spread than noise has.
    """
    lows, highs = np.array([_limits(counts) for counts in _histograms(rgb)]).T[..., None]
    spreads = highs - lows
    stretched = np.where(spreads >= 1, 255 * (_LEVELS - lows) / np.maximum(spreads, 1), _LEVELS).clip(0, 255)
    return apply_curves(rgb, _LEVELS + stretch_amount(spreads.max()) * (stretched - _LEVELS))


def grey_world(rgb: Image) -> Image:
    """Scale each channel so that its mean becomes the mean of all three (Buchsbaum 1980)."""
    means = np.array(cv2.mean(rgb)[:3])
    gains = np.divide(means.mean(), means, out=np.ones(3), where=means > 0)
    return apply_curves(rgb, np.outer(gains, _LEVELS))


def clahe(rgb: Image) -> Image:
    """Equalise CIELAB lightness in 8x8 tiles, with a limit on the contrast (Zuiderveld 1994)."""
    height, width = rgb.shape[:2]
    if min(height, width) < _SMALLEST_TILE_PX:
        return rgb.copy()
    tiles = [min(side // _SMALLEST_TILE_PX, _CLAHE_TILES) for side in (width, height)]
    lab = cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab)
    cv2.insertChannel(cv2.createCLAHE(_CLAHE_CLIP_LIMIT, tiles).apply(cv2.extractChannel(lab, 0)), lab, 0)
    return np.asarray(cv2.cvtColor(lab, cv2.COLOR_Lab2RGB), np.uint8)


def stretch_amount(spread_levels: float) -> float:
    """Return how much of a stretch to apply: 0 to a spread that is only noise, and 1 to any real picture's."""
    return float(np.interp(spread_levels, _EMPTY_SPREAD_LEVELS, (0, 1)))


def apply_curves(rgb: Image, curves: Array) -> Image:
    """Map each channel through its row of the (3, 256) `curves`, which are rounded and clipped to 0 to 255."""
    table = np.rint(curves.clip(0, 255)).astype(np.uint8)
    return np.asarray(cv2.LUT(rgb, np.ascontiguousarray(table.T[None])), np.uint8)


def _histograms(rgb: Image) -> Doubles:
    """Return the (3, 256) number of pixels at each level of each channel."""
    return np.array([cv2.calcHist([rgb], [channel], None, [256], [0, 256]).ravel() for channel in range(3)], np.float64)


def _limits(counts: Doubles) -> Doubles:
    """Return the two percentiles that `numpy.quantile` gives for the pixels of a histogram, without sorting them."""
    cumulative = counts.cumsum()
    ranks, remainders = np.divmod(np.array(STRETCHED_QUANTILES) * (cumulative[-1] - 1), 1)
    below, above = np.searchsorted(cumulative, [ranks, ranks + 1], "right")
    return np.asarray(below + remainders * (above - below))
