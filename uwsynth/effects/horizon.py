"""Open water in the background: above a ragged horizon, the scene fades away to infinite range.

This model is the project's own.
"""

from collections.abc import Sequence
from functools import lru_cache
from math import ceil
from typing import Any

import numpy as np

from uwsynth.compiled.jit import allow_in_kernels
from uwsynth.core.arrays import Array, Doubles, Floats
from uwsynth.core.colour import LUMINANCE
from uwsynth.core.randomness import uniform_rows
from uwsynth.water.conditions import Conditions
from uwsynth.water.optics import OPEN_WATER_M, beam_attenuation_per_m

_LUMINANCE = LUMINANCE.tolist()
# The line is a sum of four octaves of noise, each interpolated between this many random points.
_OCTAVE_POINTS = (2, 5, 13, 41)
_MUTED_BLUE = (0.93, 1.01, 1.07)
# The scene's green light fades at about this fraction of the beam attenuation, as most scattered light still arrives.
_DECAY_FRACTION = 0.35


def draw_horizons(batch: Sequence[Conditions], height: int, width: int) -> Floats:
    """Draw a ragged horizon for each frame.

    Args:
        batch: The conditions of each frame. `open_water`, `pattern_seed` and the water's attenuation are read.
        height: The number of rows in a frame.
        width: The number of columns in a frame.

    Returns:
        A (batch, 3, width) array. For each column, it holds the row where the fade starts, the number of rows that the
        fade takes, and the metres of water that dim the scene to 1/e. `fade` takes the first two, and `recede` the
        third.
    """
    drawn = uniform_rows(1 + sum(_OCTAVE_POINTS), (each.pattern_seed for each in batch), "horizon") - 0.5
    open_rows = np.array([[each.open_water * height] for each in batch])
    lines = np.empty((len(batch), 3, width), np.float32)
    lines[:, 0] = np.minimum(open_rows * (1 + drawn[:, 1:] @ _noise_basis(width).T), height)
    lines[:, 1] = np.maximum(open_rows * (0.35 + 0.6 * drawn[:, :1]), 1)
    lines[:, 2] = np.array([[1 / max(_DECAY_FRACTION * beam_attenuation_per_m(each), 1e-3)] for each in batch])
    return lines


def raise_above_labels(horizon: Floats, height: int, corners_px: Array | None, mask: Array | None = None) -> None:
    """Make a horizon pass above each box and each labelled pixel, in place.

    Args:
        horizon: One frame's (3, width) part of `draw_horizons`.
        height: The number of rows in the frame.
        corners_px: The (boxes, 4) left, top, right and bottom of the labelled objects, if there are any.
        mask: A (height, width) or (height, width, channels) mask whose nonzero pixels are labelled, if there is one.
    """
    if mask is not None or (corners_px is not None and len(corners_px)):
        np.minimum(horizon[0], _above_labels(height, horizon.shape[1], corners_px, mask), out=horizon[0])


@lru_cache(maxsize=4)
def _noise_basis(width: int) -> Doubles:
    """Return a (width, points) matrix of how far each random point moves the line in each column."""
    return np.column_stack(
        [
            1.2 / count**0.6 * np.interp(np.arange(width), np.linspace(0, width, count), point)
            for count in _OCTAVE_POINTS
            for point in np.eye(count)
        ]
    )


def _above_labels(height: int, width: int, corners_px: Array | None, mask: Array | None) -> Array:
    """Return the lowest row that the horizon may reach in each column."""
    tops = np.full(width, height)
    for left, top, right, _ in () if corners_px is None else corners_px.clip(min=0).tolist():
        np.minimum(tops[int(left) : ceil(right)], int(top), out=tops[int(left) : ceil(right)])
    if mask is not None:
        labelled = np.atleast_3d(mask).any(2)
        tops = np.where(labelled.any(0), np.minimum(tops, labelled.argmax(0)), tops)
    # The limit slopes away from each object at 45 degrees, so that the line has no vertical steps.
    columns = np.arange(width)
    rising, falling = np.minimum.accumulate(tops - columns), np.minimum.accumulate((tops + columns)[::-1])[::-1]
    return np.asarray(np.minimum(rising + columns, falling - columns))


@allow_in_kernels
def fade(line: Any, fade_rows: Any, y: Any, xp: Any) -> Any:
    """Return the weight of open water, from 0 for the scene to 1 for water alone.

    Args:
        line: The row where the fade starts, from `draw_horizons`.
        fade_rows: The number of rows that the fade takes, from `draw_horizons`.
        y: The row of each pixel.
        xp: The module of maths functions that suits the arguments, which broadcast against each other.
    """
    along = xp.clip((line - 1 - y) / fade_rows, 0.0, 1.0)
    return along * along * (3 - 2 * along)  # This is the smoothstep curve.


@allow_in_kernels
def recede(range_m: Any, dimming_m: Any, faded: Any, xp: Any) -> Any:
    """Return ranges that are so much farther that the water hides the fraction `faded` of the scene.

    The new range is ``z - L ln(1 - f)``, in metres. It is `OPEN_WATER_M` where f is 1.

    Args:
        range_m: The ranges z.
        dimming_m: The length L of water that dims the scene to 1/e, from `draw_horizons`.
        faded: The weight f of open water, from `fade`.
        xp: The module of maths functions that suits the arguments, which broadcast against each other.
    """
    farther = range_m - dimming_m * xp.log(xp.clip(1 - faded, 1e-6, 1.0))
    return xp.clip(farther + OPEN_WATER_M * xp.floor(faded), 0.0, OPEN_WATER_M)


def open_water_colour(top_row: Any, faded: Any, xp: Any = np) -> Any:
    """Return the colour that the clear picture shows in place of open water.

    It is the rendered colour if that is blue, and otherwise a muted blue of the same brightness.

    Args:
        top_row: The (batch, 3, width) top row of the underwater pictures, as sRGB from 0 to 1.
        faded: The (batch, 1, width) weight of open water in that row.
        xp: `numpy` or `torch`, to match the arrays.

    Returns:
        The (batch, 3) colours, as sRGB from 0 to 1.
    """
    # Only columns that are nearly all water should count.
    weights = faded**4 + 1e-12
    rendered = (top_row * weights).sum(2) / weights.sum(2)
    red, green, blue = rendered.T
    brightness = sum(weight * channel for weight, channel in zip(_LUMINANCE, rendered.T, strict=True))
    muted = xp.stack([part * brightness for part in _MUTED_BLUE], 1).clip(max=1)
    blueness = (0.5 + 5 * (blue - xp.maximum(red, green)) / (green + 0.05)).clip(0, 1)[:, None]
    return muted + blueness * (rendered - muted)
