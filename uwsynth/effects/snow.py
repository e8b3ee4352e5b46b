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
STREAMS = "snow", "snow opacity"
"""The names under which the flakes' places and sizes, and their opacities, are drawn."""
# A flake with this size and range has the mean variance of all flakes, or slightly more.
_RMS_SIZE, _RMS_RANGE_M = 0.61, 1.6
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
    count, (for_places, for_opacities) = flake_count(conditions, camera, shape), STREAMS
    drawn = uniform(4 * count, conditions.noise_seed, for_places)
    down, across, far, size = drawn.astype(np.float32).reshape(count, 4).T
    layers = layer_positions(np.cbrt(far)).astype(np.intp)
    y, x, range_m = down * height - 0.5, across * width - 0.5, LAYERS_M[layers]
    radius, opacity, variance = spots(size, range_m, conditions.snow_size_mm, camera.focal_px)
    if conditions.snow_opacity < 1:
        drawn = uniform(count, conditions.noise_seed, for_opacities)
        opacity *= own_opacities(drawn.astype(np.float32), conditions.snow_opacity)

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


def flake_count(conditions: Conditions, camera: Intrinsics, shape: Sequence[int]) -> int:
    """Return the number of flakes in the view of a frame whose `shape` ends in its height and width."""
    volume_m3 = shape[-2] * shape[-1] / camera.focal_px**2 * _FARTHEST_M**3 / 3
    return min(round(conditions.snow_per_m3 * volume_m3), _MAX_FLAKES)


def layer_positions(cube_roots: Any) -> Any:
    """Return each flake's index in `LAYERS_M`, before it is rounded down.

    The view widens with range, so the cube roots of uniform values spread the flakes evenly through its volume.
    """
    return (len(LAYERS_M) * cube_roots).clip(max=len(LAYERS_M) - 1)


def spots(size: Any, range_m: Any, size_mm: Any, focal_px: Any, xp: Any = np) -> tuple[Any, Any, Any]:
    """Return each flake's radius in whole pixels, the opacity of its centre, and its variance v in square pixels.

    Args:
        size: A value from 0 to 1 for each flake, which makes it from half to twice as wide as `size_mm`.
        range_m: Each flake's range.
        size_mm: The median width.
        focal_px: The focal length.
        xp: `numpy` or `torch`, to match the arguments, which broadcast against each other.
    """
    # A disc's standard deviation is a quarter of its width.
    disc_variance = (size_mm / 2000 * 4**size * focal_px / range_m / 4) ** 2
    variance = disc_variance + (_APERTURE_M * focal_px / range_m / 4) ** 2 + _PIXEL_SIGMA**2
    return xp.ceil(_RADIUS_SIGMAS * xp.sqrt(variance) - 0.5), (2 * disc_variance / variance).clip(max=1), variance


def own_opacities(drawn: Any, mean: Any) -> Any:
    """Turn uniform values into opacities with this mean. Their floor keeps slow, denormal numbers out."""
    return (drawn ** (1 / mean - 1)).clip(min=1e-6)


def most_covered_pixels(counts: Array, size_mm: Array, focal_px: Array) -> int:
    """Return a number of pixels that no frame's flakes will exceed in practice, without drawing any.

    It is a bound on their mean total area, plus the area of two flakes that are as large and near as any can be.

    Args:
        counts: The number of flakes in each frame.
        size_mm: Each frame's median flake width.
        focal_px: Each frame's focal length.
    """
    # A radius is rounded up, so a square's side is at most twice the spot's reach plus 2.
    *_, typical_variance = spots(_RMS_SIZE, _RMS_RANGE_M, size_mm, focal_px)
    largest_radius, *_ = spots(1, LAYERS_M[0], size_mm, focal_px)
    mean_areas = (2 * _RADIUS_SIGMAS * np.sqrt(typical_variance) + 2) ** 2
    return int((counts * mean_areas + np.minimum(counts, 2) * (2 * largest_radius + 1) ** 2).max()) + 1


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
