"""The underwater dark channel prior of Drews, Nascimento, Moraes, Botelho and Campos (2013).

Most patches of a clear scene have a pixel with almost no green or almost no blue, so what they do have is haze. Red is
left out of the prior, because water absorbs it at any range.
"""

import cv2
import numpy as np

from uwsynth.core.arrays import Array, Image
from uwsynth.enhance.baselines.shrinking import shrunk

# The haze is estimated on a copy with at most this longer side, so a patch covers the same part of any large picture.
_WORKING_PX = 640
_PATCH = np.ones((15, 15), np.uint8)
_HAZIEST_FRACTION = 0.001
_LEAST_TRANSMISSION = 0.1
_GUIDE_WINDOW_PX, _GUIDE_RIDGE = 61, 1e-3 * 255**2


def underwater_dark_channel(rgb: Image) -> Image:
    """Remove the haze from a (height, width, 3) uint8 sRGB picture, and return another like it."""
    small = shrunk(rgb, _WORKING_PX).astype(np.float32)
    veil = _veiling_light(small)
    coarse = 1 - _dark_channel(small / np.maximum(veil, 1))
    transmission = _guided_by(rgb, small, coarse).clip(_LEAST_TRANSMISSION, 1)
    # One channel at a time, so that a large picture needs little memory.
    restored = []
    for channel, level in zip(cv2.split(rgb), veil, strict=True):
        scene = (channel - level) / transmission + level
        restored.append(cv2.convertScaleAbs(np.maximum(scene, 0, out=scene)))
    return np.asarray(cv2.merge(restored), np.uint8)


def _dark_channel(picture: Array) -> Array:
    """Return the least green or blue value in the patch round each pixel."""
    return np.asarray(cv2.erode(np.minimum(picture[..., 1], picture[..., 2]), _PATCH))


def _veiling_light(small: Array) -> Array:
    """Return the (3,) mean colour of the pixels whose dark channel is brightest."""
    dark = _dark_channel(small)
    haziest = dark >= np.quantile(dark, 1 - _HAZIEST_FRACTION, method="lower")
    return np.asarray(small[haziest].mean(0, np.float64), np.float32)


def _guided_by(rgb: Image, small: Array, coarse: Array) -> Array:
    """Give the coarse transmission the full picture's size and edges.

    This is the guided filter of He, Sun and Tang (2013), which takes the place of the paper's much slower matting.
    """

    def local_mean(plane: Array) -> Array:
        return np.asarray(cv2.blur(plane, (_GUIDE_WINDOW_PX, _GUIDE_WINDOW_PX)))

    guide = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
    guide_mean, coarse_mean = local_mean(guide), local_mean(coarse)
    variance = local_mean(guide * guide) - guide_mean**2
    slope = (local_mean(guide * coarse) - guide_mean * coarse_mean) / (variance + _GUIDE_RIDGE)
    offset = coarse_mean - slope * guide_mean
    slope, offset = (cv2.resize(local_mean(plane), rgb.shape[1::-1]) for plane in (slope, offset))
    return np.asarray(slope * cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) + offset)
