"""Which way the scene's surfaces face, worked out from the ranges on the coarse grid.

On a plane, the inverse depth w is linear in the picture's coordinates u = x / z and v = y / z. Two slopes therefore
describe a surface, and scaling the scene does not change them::

    slope_x = (dw / du) / w,  slope_y = (dw / dv) / w

A surface that faces the camera has slopes of 0, and a floor has a positive `slope_y`. The slopes give a
normal, and each back end averages the normals over `SMOOTHING_CELLS`. The mean is not made a unit vector again, so its
product with a light's direction is the mean cosine there, and a few wrong normals hardly show.
"""

from collections.abc import Sequence
from typing import Any

from uwsynth.compiled.jit import allow_in_kernels

_STEP_CELLS = 2
REACH_CELLS = 2 * _STEP_CELLS
"""How far `slope` looks to each side. The grid of inverse depths needs a border of zeros this wide."""
OFFSETS_CELLS = tuple(range(0, 2 * REACH_CELLS + 1, _STEP_CELLS))
"""Where a cell's five samples lie in that bordered grid, counted from the cell's own position in the plain one."""
SMOOTHING_CELLS = 5
"""The side of the square of cells that normals are averaged over. The grid's edge is repeated outwards."""
# These are bends of the inverse depth, as fractions of it. A depth sensor's noise is below the first.
_NOISE_BEND, _EDGE_BEND = 0.015, 0.05
_NEAREST_M, _FARTHEST_M = 0.01, 1000.0


def inverse_depth(across: Any, down: Any, range_m: Any) -> Any:
    """Return w, per metre, from arrays or tensors of u, of v and of the range along each ray."""
    return (1 + across * across + down * down) ** 0.5 / range_m.clip(_NEAREST_M, _FARTHEST_M)


@allow_in_kernels
def slope(inverse_depths: Sequence[Any], cell_rad: Any) -> Any:
    """Return a surface's slope along one axis of the picture, per radian.

    Each side of the cell gives a slope, which counts for less the more the surface bends there. Beside an edge, the
    cell's own surface therefore decides, and on a plane both sides average out the noise. Where both sides are broken,
    as on a thin object or a smeared edge, the surface is taken to face the camera.

    Args:
        inverse_depths: The five samples at `OFFSETS_CELLS`, as tensors or `Lanes`. The middle one must be positive.
        cell_rad: The angle that one cell covers along this axis.
    """
    first, before, here, after, last = inverse_depths
    depth = 1 / here
    doubt_before = _doubt((first - 2 * before + here) * depth)
    doubt_after = _doubt((here - 2 * after + last) * depth)
    # This is the mean with the weights 1 / doubt, where a slope of 0 has the weight 1.
    rise = (here - first) * doubt_after + (last - here) * doubt_before
    return rise * depth / ((doubt_before + doubt_after + doubt_before * doubt_after) * (REACH_CELLS * cell_rad))


@allow_in_kernels
def _doubt(bend: Any) -> Any:
    """Return a number that is near 0 on a plane, and about 1 where the bend marks an edge."""
    squared = (bend * bend + _NOISE_BEND**2) * (1 / _EDGE_BEND**2)
    return squared * squared


@allow_in_kernels
def inward_normal(slope_x: Any, slope_y: Any, across: Any, down: Any, xp: Any) -> tuple[Any, Any, Any]:
    """Return the unit vector that points into a surface with these slopes, seen at u = `across` and v = `down`."""
    ahead = 1 - slope_x * across - slope_y * down
    scale = 1 / xp.sqrt(slope_x * slope_x + slope_y * slope_y + ahead * ahead)
    return slope_x * scale, slope_y * scale, ahead * scale
