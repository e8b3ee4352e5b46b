"""Marine snow: flakes that hang in the water, each at its own range."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, SupportsFloat

import numpy as np

from uwsynth.compiled.jit import kernel
from uwsynth.core.arrays import Array, Floats
from uwsynth.core.randomness import uniform
from uwsynth.core.scene import Intrinsics
from uwsynth.water.conditions import Conditions
from uwsynth.water.optics import BACKSCATTER, BLUR_WEIGHT, TRANSMISSION

_NEAREST_M, _FARTHEST_M = 0.15, 2.5
_MAX_FLAKES = 8000
LAYERS_M = (_NEAREST_M + (_FARTHEST_M - _NEAREST_M) * (np.arange(96) + 0.5) / 96).astype(np.float32)
"""The only ranges that flakes hang at, so that one small table can light them all."""
_ALBEDO = 0.7
# The lens is focused far away, so a flake is blurred by the angle that the aperture covers at its range.
_APERTURE_M = 0.002
_PIXEL_SIGMA = 0.4
# A flake is drawn out to this many standard deviations.
_RADIUS_SIGMAS = 2.4
# The rows of the array that describes the flakes to the kernel.
_Y, _X, _RADIUS, _OPACITY, _VARIANCE, _RANGE = range(6)


class Snow(NamedTuple):
    """The flakes of one frame, and a sparse list of the pixels that they cover, sorted by row."""

    y: Floats
    """The row of each flake's centre."""
    x: Floats
    """The column of each flake's centre."""
    layers: Array
    """The index of each flake's range in `LAYERS_M`."""
    columns: Array
    """The column of each covered pixel. A pixel is listed once for each flake that covers it."""
    flakes: Array
    """The index of the flake that covers each of those pixels."""
    cover: Floats
    """The flake's opacity at each of those pixels, from 0 to 1."""
    starts: Array
    """The (height + 1,) offsets into those three lists. Row y has the entries from starts[y] up to starts[y + 1]."""


def scatter_snow(
    conditions: Conditions,
    camera: Intrinsics,
    shape: Sequence[int],
    scene_m: Floats | None = None,
    scale: SupportsFloat = 1,
) -> Snow:
    """Scatter flakes evenly through the view between 0.15 and 2.5 m, and list the pixels that they cover.

    A flake is a Gaussian spot. It replaces the fraction c of the hazy picture with its own light::

        c = o min(2 s^2 / v, 1) exp(-p^2 / (2 v))
        v = s^2 + (A f / (4 z))^2 + 0.4^2
        s = D f / (4 z)

    - p: a pixel's distance from the flake's centre, in pixels.
    - o: the flake's own opacity u ^ (1 / snow_opacity - 1), for a uniform random u. Its mean is `snow_opacity`.
    - s: the standard deviation of the flake's disc when it is in focus, in pixels.
    - v: the variance of the spot after defocus and the pixel's own blur, in square pixels.
    - D, z: the flake's width and its range, in metres.
    - A, f: the aperture of 0.002 m, and the focal length in pixels.

    This model is the project's own. It has not been fitted to measurements.

    Args:
        conditions: `snow_per_m3`, `snow_size_mm`, `snow_opacity` and `noise_seed` are read.
        camera: The camera, in the frame's pixels.
        shape: A shape that ends in the frame's height and width.
        scene_m: The scene's (height, width) ranges in metres, which hide the flakes behind them. None hides none.
        scale: A factor on `scene_m`.

    Returns:
        Up to 8,000 flakes, and the pixels that they cover.
    """
    height, width = shape[-2:]
    volume_m3 = height * width / camera.focal_px**2 * _FARTHEST_M**3 / 3
    count = min(round(conditions.snow_per_m3 * volume_m3), _MAX_FLAKES)
    down, across, far, size = uniform(4 * count, conditions.noise_seed, "snow").astype(np.float32).reshape(count, 4).T
    # The view widens with range, so the cube root spreads the flakes evenly through its volume.
    layers = np.minimum(len(LAYERS_M) * np.cbrt(far), len(LAYERS_M) - 1).astype(np.intp)
    y, x, range_m = down * height - 0.5, across * width - 0.5, LAYERS_M[layers]
    # Sizes run from half to twice the given one. A disc's standard deviation is a quarter of its width.
    disc_variance = (conditions.snow_size_mm / 2000 * 4**size * camera.focal_px / range_m / 4) ** 2
    variance = disc_variance + (_APERTURE_M * camera.focal_px / range_m / 4) ** 2 + _PIXEL_SIGMA**2
    radius = np.ceil(_RADIUS_SIGMAS * np.sqrt(variance) - 0.5)
    opacity = np.minimum(2 * disc_variance / variance, 1)
    if conditions.snow_opacity < 1:
        drawn = uniform(count, conditions.noise_seed, "snow opacity").astype(np.float32)
        # The floor keeps denormal numbers, which are slow, out of the kernels.
        opacity *= np.maximum(drawn ** (1 / conditions.snow_opacity - 1), 1e-6)

    flakes = np.array([y, x, radius, opacity, variance, range_m], np.float32)
    # The first call only counts each row's pixels, and the second fills the lists.
    ends = np.zeros(height + 1, np.int64)
    _list_covered_pixels(
        flakes, width, scene_m, float(scale), ends[1:], np.empty((2, 0), np.int32), np.empty(0, np.float32)
    )
    starts = ends.cumsum()
    pixels, cover = np.empty((2, starts[-1]), np.int32), np.empty(starts[-1], np.float32)
    _list_covered_pixels(flakes, width, scene_m, float(scale), starts[:-1].copy(), pixels, cover)
    return Snow(y, x, layers, pixels[0], pixels[1], cover, starts)


@kernel
def _list_covered_pixels(
    flakes: Floats, width: int, scene_m: Floats | None, scale: float, ends: Array, pixels: Array, cover: Floats
) -> None:
    """Advance `ends[row]` for each covered pixel, and record the pixel there unless `cover` is empty."""
    for flake in range(flakes.shape[1]):
        y, x, radius = flakes[_Y, flake], flakes[_X, flake], int(flakes[_RADIUS, flake])
        first, last = max(round(x) - radius, 0), min(round(x) + radius + 1, width)
        for row in range(max(round(y) - radius, 0), min(round(y) + radius + 1, len(ends))):
            for column in range(first, last):
                if scene_m is not None and scene_m[row, column] * np.float32(scale) <= flakes[_RANGE, flake]:
                    continue
                if len(cover):
                    pixels[0, ends[row]], pixels[1, ends[row]] = column, flake
                    spread = ((row - y) ** 2 + (column - x) ** 2) / flakes[_VARIANCE, flake]
                    cover[ends[row]] = flakes[_OPACITY, flake] * math.exp(np.float32(-0.5 * spread))
                ends[row] += 1


def flake_planes(rows: Any, xp: Any = np) -> Any:
    """Return the light and the blur weights of each flake.

    A flake is a grey surface with an albedo of 0.7, so its light is ``0.7 T(z) (1, 1, 1) + V(z)`` at its range z.

    Args:
        rows: The (..., COLUMNS) table row at each flake's range, after `apply_gains`.
        xp: `numpy` or `torch`, to match the array.

    Returns:
        A (..., 6) array: red, green and blue in linear camera RGB, and then the three blur weights.
    """
    direct = rows[..., TRANSMISSION]
    light = _ALBEDO * (direct[..., 0::3] + direct[..., 1::3] + direct[..., 2::3]) + rows[..., BACKSCATTER]
    return xp.concatenate([light, rows[..., BLUR_WEIGHT]], -1)
