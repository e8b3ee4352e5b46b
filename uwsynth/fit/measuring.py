"""Measure a site's water from frames that have depth. docs/fit.md describes the method."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from uwsynth.core.arrays import Array, Doubles
from uwsynth.core.randomness import stable_hash, uniform_streams
from uwsynth.core.scene import Scene
from uwsynth.errors import InputError
from uwsynth.prepare.framing import frame_scene
from uwsynth.prepare.measured import readings_of
from uwsynth.prepare.placement import ray_lengths
from uwsynth.prepare.range_profile import (
    RATES_PER_M,
    Profile,
    backscatter,
    range_profile,
    try_attenuation,
    try_backscatter,
)

_FEWEST_FRAMES, _WIDEST_PX, _RESAMPLINGS = 5, 640, 200
_FLOORS = (0, 0.015, 0.03, 0.06, 0.1, 0.16, 0.25)
# An attenuation is refused if its interval spans more than this optical thickness at the median range.
_WIDEST_THICKNESS = 0.8
# A backscatter coefficient is replaced if the ends of its interval differ by more than this factor.
_WIDEST_RATIO = 4.0
# In clear air, the backscatter is less than this fraction of the light of the farthest band.
_LEAST_HAZE = 0.05


class MeasuredWater(NamedTuple):
    """The coefficients of the "rgb" formula, as a site's frames show them. The last axis is red, green and blue."""

    beta_per_m: Doubles
    """The (3, 3) attenuation: the estimate, and the low and the high end of its 80% interval."""
    alpha_per_m: Doubles
    """The same for the backscatter. Where the interval is too wide, the estimate is beta's."""
    veils: Doubles
    """The (frames, 3) linear colour of open water, where each frame's brightest objects are 1."""
    reflectance: float
    """The mean object's green, where the brightest objects are 1."""
    median_ranges_m: Doubles
    """The median range of each frame that was used."""

    @property
    def veil_rgb(self) -> Doubles:
        """The (3,) median of `veils`."""
        return np.asarray(np.median(self.veils, 0))


def measure_water(scenes: Iterable[Scene]) -> MeasuredWater:
    """Measure the one water that some frames were taken through, each with its own exposure and white balance.

    Raises:
        InputError: The frames do not determine the water. The message is a clause that says why.
    """
    profiles = [profile for profile in map(_profile_of, scenes) if profile]
    if len(profiles) < _FEWEST_FRAMES:
        raise InputError(f"{_FEWEST_FRAMES} frames need measured depth from near to far, and {len(profiles)} have it")
    profile = Profile(*np.stack(profiles, 1))
    ranges_m, channels = np.median(profile.mean_m[:, 0], 1), np.arange(3)

    # The floor and alpha are chosen together. Each of these is (floors, rates, frames, channels).
    misfit, veils = np.stack([try_backscatter(profile, floor) for floor in _FLOORS], 1)
    alpha_rows = _best_rows(misfit.reshape(-1, *misfit.shape[2:]))

    def veil_at(rows: Array) -> Doubles:
        floors = misfit[:, rows, :, channels].sum(2).argmin(1)
        return np.asarray(veils[floors, rows, :, channels].T)

    beta_misfit, whites = try_attenuation(profile, veil_at(alpha_rows[0]), RATES_PER_M[alpha_rows[0]])
    beta_rows = _best_rows(beta_misfit)
    white = whites[beta_rows[0], :, channels].T
    # Light that is scattered once has alpha = beta, which is the best guess where the veil hardly bends.
    low, high = RATES_PER_M[alpha_rows[1:]]
    is_open = (high > _WIDEST_RATIO * low) | (high == RATES_PER_M[-1]) | (low == RATES_PER_M[0])
    alpha_rows[0] = np.where(is_open, beta_rows[0], alpha_rows[0])
    alpha_per_m, beta_per_m, veil = RATES_PER_M[alpha_rows], RATES_PER_M[beta_rows], veil_at(alpha_rows[0])

    haze = backscatter(veil, alpha_per_m[0], profile.mean_m)
    if np.median(haze[..., -1] / (profile.mean[..., -1] + 1e-6), 0).max() < _LEAST_HAZE:
        raise InputError("the frames show no backscatter")
    is_unknown = (beta_rows[0] == 0) | ((beta_per_m[2] - beta_per_m[1]) * np.median(ranges_m) > _WIDEST_THICKNESS)
    if is_unknown.any():
        raise InputError(
            f"the frames do not agree on the attenuation of {('red', 'green', 'blue')[is_unknown.argmax()]}"
        )
    objects = (profile.mean - haze) * np.exp((beta_per_m[0, :, None] * profile.mean_m).clip(max=20))
    reflectance = float(np.median(np.median(objects[:, 1], 1) / white[:, 1]))
    return MeasuredWater(beta_per_m, alpha_per_m, veil / white, reflectance, ranges_m)


def _profile_of(scene: Scene) -> Profile | None:
    filled = frame_scene(scene, True, (_WIDEST_PX, 0) if scene.rgb.shape[1] > _WIDEST_PX else None)
    range_m = filled.depth_m * ray_lengths(filled.camera, *filled.depth_m.shape)
    return range_profile(filled.rgb, range_m, readings_of(scene, True).agree_with(filled.depth_m))


def _best_rows(misfit: Doubles) -> Array:
    """Return the (3, channels) rows of a (rows, frames, channels) misfit: the best, and the ends of its interval.

    The interval holds the middle 80% of the best rows when the frames are resampled. Rows count modulo the rates.
    """
    frames = misfit.shape[1]
    draws = uniform_streams(map(stable_hash, range(_RESAMPLINGS)), np.arange(frames, dtype=np.uint64))
    counts = np.eye(frames)[(draws * frames).astype(int)].sum(1)
    resampled = np.tensordot(counts, misfit, (1, 1)).argmin(1) % len(RATES_PER_M)
    best = misfit.sum(1).argmin(0) % len(RATES_PER_M)
    low, high = np.percentile(resampled, [10, 90], axis=0, method="nearest")
    return np.array([best, np.minimum(low, best), np.maximum(high, best)])
