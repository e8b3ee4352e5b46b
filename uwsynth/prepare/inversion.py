"""Taking the water out of a photo whose depth was measured, by inverting its attenuation and its backscatter."""

import cv2
import numpy as np

from uwsynth.core.arrays import Array, Doubles, Floats
from uwsynth.core.colour import LUMINANCE, encode_srgb
from uwsynth.prepare.framing import FilledScene
from uwsynth.prepare.measured import Readings
from uwsynth.prepare.placement import ray_lengths
from uwsynth.prepare.range_profile import (
    LINEAR_LEVELS,
    RATES_PER_M,
    Profile,
    backscatter,
    range_profile,
    try_backscatter,
)

# The darkest objects of real seabeds have about this fraction of the mean object's brightness.
_FLOOR = 0.02
# No channel is amplified more than this from the nearest band to the farthest.
_MAX_GAIN = 30.0
# Colour fades where the weakest channel's mean direct light is below this, which is 48 of 255 levels.
_TRUSTED_LIGHT = 0.03
# It also fades from this level up, because a clipped channel would tint the highlights.
_CLIPPING_LEVEL = 215
# The mean object gets this light. Highlights are compressed, so that they reach white only at 1 / (1 - shoulder).
_MEAN_LIGHT, _SHOULDER = 0.18, 0.7
_KNOTS, _BEYOND_BANDS, _HOLE_CELLS = 256, 1.2, 40


def invert_water(filled: FilledScene, readings: Readings) -> FilledScene:
    """Undo the part of a scene's own water that depends on range. `drying.dry` then removes what is left.

    In each channel, in linear light, the scene is::

        J = (I - B (1 - exp(-alpha z))) exp(beta z)

    B and alpha come from the frame's darkest pixels, as `prepare.range_profile` describes. beta is the rate that makes
    the mean of J the same at every range z. Colour fades to grey where it cannot be known: in clipped highlights,
    where almost no red arrives, and in large holes of the depth map.

    Args:
        filled: The framed scene.
        readings: Its depth map as it was given.

    Returns:
        `filled` with a new photo. It is unchanged if the depth is made up, is nearly all holes or is nearly constant.
    """
    if readings.depth_m is None:
        return filled
    rgb, range_m = filled.rgb, filled.depth_m * ray_lengths(filled.camera, *filled.depth_m.shape)
    measured = readings.agree_with(filled.depth_m)
    if (profile := range_profile(rgb, range_m, measured)) is None:
        return filled
    knots_m = np.geomspace(profile.mean_m.min() / _BEYOND_BANDS, profile.mean_m.max() * _BEYOND_BANDS, _KNOTS)
    haze, direct = _haze_and_direct_light(profile, knots_m)

    # A large hole is usually open water, on which the streaks of the filled depth must not be printed.
    known, middle_m = _near_readings(measured), float(np.median(profile.mean_m))
    log_range = known * np.log(range_m.clip(knots_m[0], knots_m[-1]) / middle_m) + np.log(middle_m / knots_m[0])
    knots = np.rint(log_range * (_KNOTS - 1) / np.log(knots_m[-1] / knots_m[0])).astype(np.uint8)

    def at_pixels(table: Doubles) -> Array:
        return np.asarray(np.ascontiguousarray(table.T, np.float32).take(knots, 0))

    light = ((cv2.LUT(rgb, LINEAR_LEVELS) - at_pixels(haze)) * at_pixels(_MEAN_LIGHT / direct)).clip(min=0)
    weights = LUMINANCE * direct.mean(1)
    grey = (light @ (weights / weights.sum()).astype(np.float32))[..., None]
    headroom = (255 - np.maximum(rgb[..., 1], rgb[..., 2])) / np.float32(255 - _CLIPPING_LEVEL)
    saturation = known * headroom.clip(max=1) * at_pixels(np.sqrt(direct.min(0) / _TRUSTED_LIGHT).clip(max=1))
    light = grey + saturation[..., None] * (light - grey)
    encoded = encode_srgb((light / (1 + _SHOULDER * light)).clip(0, 1))
    return filled._replace(rgb=np.rint(255 * encoded).astype(np.uint8))


def _haze_and_direct_light(profile: Profile, range_m: Doubles) -> tuple[Doubles, Doubles]:
    """Return the backscatter and the mean object's direct light at n ranges, each (3, n)."""
    misfit, veils = try_backscatter(profile, _FLOOR)
    best = misfit.argmin(0)
    veil, alpha_per_m = veils[best, range(3)], RATES_PER_M[best]
    direct = profile.mean - backscatter(veil, alpha_per_m, profile.mean_m)
    log_direct = np.log(np.maximum(direct, 0.05 * profile.mean + 1e-5))
    centre_m = profile.mean_m.mean()
    offsets_m = profile.mean_m - centre_m
    beta_per_m = -(offsets_m * log_direct).sum(1) / (offsets_m**2).sum(1)
    # Water never brightens things, so a scene that is brighter in the distance stays so.
    beta_per_m = (beta_per_m - min(beta_per_m.min(), 0)).clip(max=np.log(_MAX_GAIN) / np.ptp(offsets_m))
    fitted = np.exp(log_direct.mean(1)[:, None] - beta_per_m[:, None] * (range_m - centre_m))
    return backscatter(veil, alpha_per_m, range_m), fitted


def _near_readings(measured: Array) -> Floats:
    """Return a smooth weight for each pixel: 1 among measured depths, however sparse, and 0 inside a large hole."""
    density = cv2.resize(measured.astype(np.float32), (_HOLE_CELLS,) * 2, interpolation=cv2.INTER_AREA)
    weights = cv2.blur((2 * density / density.max()).clip(max=1), (3, 3))
    return np.asarray(cv2.resize(weights, measured.shape[::-1], interpolation=cv2.INTER_LINEAR), np.float32)
