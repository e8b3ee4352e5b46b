"""Made-up depth for a photo that has none: a random seabed, with each labelled object standing in front of it.

This model is the project's own.
"""

from collections.abc import Sequence
from functools import cache
from math import cos, sin

import cv2
import numpy as np

from uwsynth.core.arrays import Array, Doubles, Floats
from uwsynth.core.randomness import uniform

_RELIEF_CELLS = (2, 4, 8, 16)
_GRID_SIDE = 48
_MIDDLE_DEPTH_M = 3.0
# These are fractions of the frame's side. An object's range holds for a margin round its box, and fades over a reach.
_MARGIN, _REACH = 0.04, 0.15


def depth_grid(shape: Sequence[int], seed: int, key: str = "", corners_px: Array | None = None) -> Floats:
    """Make up the depth of a photo, on a small grid that covers it. `stretch_grid` gives it the photo's size.

    Args:
        shape: The photo's height and width in pixels.
        seed: Decides the seabed, together with `key`.
        key: The photo's name.
        corners_px: The (objects, 4) left, top, right and bottom of its labelled objects, if it has any.

    Returns:
        (48, 48) float32 z-depth in metres, which is about 3 in the middle.
    """
    return _MIDDLE_DEPTH_M * relative_depth_grid(shape, seed, key, corners_px, _GRID_SIDE)


def relative_depth_grid(shape: Sequence[int], seed: int, key: str, corners_px: Array | None, side: int) -> Floats:
    """Return what `depth_grid` does, on (side, side) cells and with no unit. It is about 1 in the middle."""
    log_depth = _slope_with_relief(seed, key, side)
    if corners_px is not None and len(corners_px):
        log_depth = _with_objects(log_depth, corners_px / (shape[1], shape[0], shape[1], shape[0]))
    return np.asarray(np.exp(log_depth), np.float32)


def stretch_grid(grid: Floats, shape: Sequence[int]) -> Floats:
    """Resize a grid to a photo's height and width, by bilinear interpolation."""
    return np.asarray(cv2.resize(grid, (shape[1], shape[0]), interpolation=cv2.INTER_LINEAR), np.float32)


def _slope_with_relief(seed: int, key: str, side: int) -> Doubles:
    """Return the log depth of a floor that recedes toward the top, tilted a little, under hills of four sizes."""
    basis, in_block, cells = _relief_basis(side)
    drawn = uniform(3 + len(cells), seed, key, "depth")
    tilt, steepness, roughness = drawn[:3].tolist()
    slope, angle = 0.3 + 1.2 * steepness, 2.0 * (tilt - 0.5)
    weights = np.zeros(in_block.shape)
    weights[in_block] = (0.3 + 0.9 * roughness) / cells * (drawn[3:] - 0.5)
    weights[-1, -2], weights[-2, -1] = -slope * cos(angle), slope * sin(angle)
    return np.asarray(basis @ weights @ basis.T)


@cache
def _relief_basis(side: int) -> tuple[Doubles, Array, Array]:
    """Return a matrix B that makes the log depth B W B', where W has hills, and the cells across each hill's octave.

    Each octave's heights are a block on the diagonal of W, which B enlarges by bicubic interpolation. The last two
    columns of B, a constant and a ramp, make the slope.
    """
    octaves = [
        cv2.resize(np.eye(cells + 1), (cells + 1, side), interpolation=cv2.INTER_CUBIC) for cells in _RELIEF_CELLS
    ]
    cells = np.append(np.repeat(_RELIEF_CELLS, np.add(_RELIEF_CELLS, 1)), [0, 0])
    in_block = (cells == cells[:, None]) & (cells > 0)
    return (
        np.column_stack([*octaves, np.ones(side), np.linspace(-0.5, 0.5, side)]),
        in_block,
        cells[in_block.nonzero()[0]],
    )


def _with_objects(log_depth: Doubles, corners: Array) -> Doubles:
    """Bring each box, given in fractions of the frame, to the nearest range of the seabed behind it.

    Objects come no nearer than that, since a detector would otherwise learn to find them as clear spots in the haze.
    Boxes that nearly touch share one range, which leaves room for a smooth change between any two ranges.
    """
    side = len(log_depth)
    is_outside = np.ones((side, side), np.uint8)
    cells = (side * (corners + _MARGIN * np.array([-1, -1, 1, 1]))).round().clip(0, side).astype(int)
    for left, top, right, bottom in cells.tolist():
        is_outside[top:bottom, left:right] = 0
    if is_outside.all():
        return log_depth
    distance, labels = cv2.distanceTransformWithLabels(is_outside, cv2.DIST_L2, 5)
    nearest_group = np.asarray(labels, np.int32)
    fronts, is_inside = np.full(nearest_group.max() + 1, np.inf), is_outside == 0
    np.minimum.at(fronts, nearest_group[is_inside], log_depth[is_inside])
    pull = np.exp(-np.square(distance / (_REACH * side)))
    placed = log_depth + pull * np.minimum(fronts[nearest_group] - log_depth, 0)
    return np.asarray(cv2.GaussianBlur(placed, (0, 0), _MARGIN * side / 2))
