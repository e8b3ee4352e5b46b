"""The coarse grid that smooth effects are computed on, and the patches of turbidity on it."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

from uwsynth.core.arrays import Array, Floats
from uwsynth.core.randomness import uniform_rows
from uwsynth.water.conditions import Conditions

_GRID_CELLS = 128
_PATCH_POINTS = 6


def grid_shape(shape: Sequence[int]) -> tuple[int, int]:
    """Return the grid's rows and columns, 128 at most, for a frame whose `shape` ends in its height and width."""
    scale = min(_GRID_CELLS / max(shape[-2:]), 1)
    return max(round(shape[-2] * scale), 1), max(round(shape[-1] * scale), 1)


@lru_cache(maxsize=4)
def grid_points(height: int, width: int) -> tuple[Array, Array]:
    """Return the centres of the grid's cells in the frame's pixels: y as (rows, 1) and x as (1, columns)."""
    rows, columns = grid_shape((height, width))
    y, x = ((np.arange(n, dtype=np.float32) + 0.5) * side / n - 0.5 for n, side in ((rows, height), (columns, width)))
    return y[:, None], x[None]


def patches(conditions: Conditions, shape: Sequence[int]) -> Floats:
    """Return the factor on the amount of water that each ray crosses, which makes the turbidity patchy.

    The factor is ``exp(patchiness n)``. The field n is a bicubic interpolation of 6x6 random values with a mean of 0
    and a variance of 1. This model is the project's own.

    Args:
        conditions: `patchiness` and `pattern_seed` are read.
        shape: A shape that ends in the frame's height and width.

    Returns:
        The factors on the grid of `grid_shape`. They have no unit.
    """
    field = cv2.resize(patch_points([conditions])[0], grid_shape(shape)[::-1], interpolation=cv2.INTER_CUBIC)
    return np.asarray(np.exp(conditions.patchiness * field), np.float32)


def patch_points(batch: Sequence[Conditions]) -> Floats:
    """Return the (batch, 6, 6) random values that `patches` interpolates."""
    centred = uniform_rows(_PATCH_POINTS**2, (each.pattern_seed for each in batch), "patches") - 0.5
    return (12**0.5 * centred).astype(np.float32).reshape(-1, _PATCH_POINTS, _PATCH_POINTS)
