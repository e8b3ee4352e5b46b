"""Measuring water from how a photo's darkest and brightest pixels change with range. docs/fit.md has the method.

In each channel, in linear light and at the range z::

    I = J exp(-beta z) + B (1 - exp(-alpha z))

Black objects and shadows have J = 0, so the darkest pixels trace the backscatter. The brightest ones, less that
backscatter, trace the attenuation. Each frame has its own B and its own brightest J, so a camera's automatic exposure
and white balance do not matter.
"""

from typing import NamedTuple

import cv2
import numpy as np

from uwsynth.core.arrays import Array, Doubles, Floats, Image
from uwsynth.core.colour import decode_srgb
from uwsynth.water.optics import OPEN_WATER_FROM_M

RATES_PER_M = np.geomspace(0.005, 10, 256)
"""The coefficients that are tried, 3% apart."""
LINEAR_LEVELS = decode_srgb(np.arange(256) / 255).astype(np.float32)
"""The linear light of each 8-bit level."""

_BANDS, _MOST_PIXELS, _FEWEST_PIXELS = 16, 80_000, 1600
_DARK_FRACTION, _FEWEST_EXTREMES = 0.01, 3
# A pixel beside a step in depth may show either surface.
_LARGEST_STEP = 1.1
_LEAST_SPREAD = 1.4
# An envelope leaves this fraction of the bands outside it. A band that is this far inside has no black or no white.
_OUTSIDE, _TOLERANCE = 0.17, 0.02
_CLIPPED, _LEAST_DIRECT = 0.98, 0.1


class Profile(NamedTuple):
    """A frame's pixels in 16 bands of range, from near to far. Each field is (3 channels, bands), after any frames."""

    dark_m: Doubles
    """The mean range of the band's darkest pixels."""
    dark: Doubles
    """Their mean linear light."""
    mean_m: Doubles
    """The mean range of all its pixels."""
    mean: Doubles
    """Their mean linear light."""
    bright_m: Doubles
    """The mean range of its brightest pixels."""
    bright: Doubles
    """Their mean linear light."""


def range_profile(rgb: Image, range_m: Floats, measured: Array) -> Profile | None:
    """Return a frame's profile, or None if too few pixels have a measured range or those ranges are too alike.

    Args:
        rgb: The (height, width, 3) uint8 sRGB photo.
        range_m: The (height, width) range along each ray, with no holes.
        measured: True where that range was measured.
    """
    stride = max(int((np.count_nonzero(measured) / _MOST_PIXELS) ** 0.5 + 0.5), 1)
    square = np.ones((3, 3), np.uint8)
    usable = measured & (cv2.dilate(range_m, square) < _LARGEST_STEP * cv2.erode(range_m, square))
    usable = (usable & (range_m < OPEN_WATER_FROM_M))[::stride, ::stride]
    # Without the blur, the extremes would be those of the sensor's noise.
    light, range_m = (
        LINEAR_LEVELS[cv2.blur(rgb, (3, 3))[::stride, ::stride][usable]],
        range_m[::stride, ::stride][usable],
    )
    if len(range_m) < _FEWEST_PIXELS:
        return None
    size = len(range_m) // _BANDS
    bands = range_m.argsort(kind="stable")[: size * _BANDS].reshape(_BANDS, size)
    light, range_m = light.T[:, bands], range_m[bands]
    if range_m[-1].mean() < _LEAST_SPREAD * range_m[0].mean():
        return None
    order = light.argsort(2, kind="stable")
    darkest = order[..., : max(int(_DARK_FRACTION * size), _FEWEST_EXTREMES)]
    return Profile(
        *(
            np.take_along_axis(values, chosen, 2).mean(2, np.float64)
            for chosen in (darkest, order, order[..., -_FEWEST_EXTREMES:])
            for values in (range_m[None], light)
        )
    )


def backscatter(veil: Doubles, alpha_per_m: Doubles, range_m: Doubles) -> Doubles:
    """Return ``B (1 - exp(-alpha z))`` at (..., 3, n) ranges, for a (..., 3) veil B and a (3,) alpha."""
    return np.asarray(veil[..., None] * -np.expm1(-alpha_per_m[:, None] * range_m))


def try_backscatter(profile: Profile, floor: float) -> tuple[Doubles, Doubles]:
    """Fit the backscatter to the lower envelope of the darkest pixels, with each of `RATES_PER_M` as alpha.

    Args:
        profile: The profile of one frame or of several.
        floor: The darkest objects' brightness as a fraction of the mean object's. Black is 0.

    Returns:
        The misfit and the veil B, each (rates, ..., 3), where the dots are the profile's frames.
    """
    rates = RATES_PER_M.reshape(-1, *[1] * profile.dark.ndim)
    grown = -np.expm1(-rates * profile.dark_m)
    # A dark object that is not quite black adds a fraction of the direct light, so errors are measured in that.
    direct = 1.03 * profile.mean - profile.dark + 1e-3
    dark = profile.dark - floor * profile.mean
    veil = _weighted_quantile(dark / grown, grown / direct).clip(min=0)
    return _misfit((dark - veil * grown) / direct).sum(-1), veil[..., 0] / (1 - floor)


def try_attenuation(profile: Profile, veil: Doubles, alpha_per_m: Doubles) -> tuple[Doubles, Doubles]:
    """Fit the direct light to the upper envelope of the brightest pixels, with each of `RATES_PER_M` as beta.

    Returns:
        The misfit and the brightest J, each (rates, ..., 3). The misfit is 0 where a channel shows nothing usable.
    """
    direct = profile.bright - backscatter(veil, alpha_per_m, profile.bright_m)
    usable = (direct > _LEAST_DIRECT * profile.bright) & (profile.bright < _CLIPPED)
    rates = RATES_PER_M.reshape(-1, *[1] * direct.ndim)
    darkness = -np.log(direct.clip(min=1e-4)) - rates * profile.bright_m
    least = _weighted_quantile(darkness, usable + 1e-9)
    return (_misfit(darkness - least) * usable).sum(-1), np.exp(-least[..., 0].clip(min=-20))


def _weighted_quantile(values: Doubles, weights: Array) -> Doubles:
    """Return the value that has `_OUTSIDE` of the weight below it, along the last axis, which is kept."""
    weights = np.broadcast_to(weights, values.shape)
    order = values.argsort(-1, kind="stable")
    cumulative = np.take_along_axis(weights, order, -1).cumsum(-1)
    rank = (cumulative < _OUTSIDE * cumulative[..., -1:]).sum(-1, keepdims=True)
    return np.take_along_axis(values, np.take_along_axis(order, rank, -1), -1)


def _misfit(inside: Doubles) -> Doubles:
    """Return the loss of quantile regression, flattened so that bands far inside the envelope hardly count."""
    return np.asarray(np.log1p(np.maximum(_OUTSIDE * inside, (_OUTSIDE - 1) * inside) / _TOLERANCE))
