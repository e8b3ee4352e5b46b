"""Placing a scene in the water: turning depth into range, and scaling all ranges by one factor.

Rooms are 1 to 10 m deep, and the murkiest water hides everything past about 1 m. At their true ranges, most scenes
would therefore be either blank or hardly changed.
"""

from functools import lru_cache
from math import inf

import numpy as np

from uwsynth.core.arrays import Array, Floats
from uwsynth.core.scene import Intrinsics
from uwsynth.water.conditions import Conditions
from uwsynth.water.optics import OPEN_WATER_FROM_M, beam_attenuation_per_m

_MEDIAN_SAMPLE_PIXELS = 20_000


@lru_cache(maxsize=2)
def ray_lengths(camera: Intrinsics, height: int, width: int, dtype: type[np.floating] = np.float32) -> Array:
    """Return each pixel's range along its ray, divided by its depth along the lens axis.

    For a pinhole camera this is ``sqrt(1 + ((x - cx) / fx)^2 + ((y - cy) / fy)^2)``.

    Args:
        camera: The focal lengths and the principal point, in this frame's pixels.
        height: The number of rows in the frame.
        width: The number of columns in the frame.
        dtype: The precision of the result.

    Returns:
        A read-only (height, width) array of factors, each 1 or more.
    """
    across = ((np.arange(width) - camera.cx) / camera.fx).astype(dtype)
    down = ((np.arange(height) - camera.cy) / camera.fy).astype(dtype)
    lengths = np.asarray(np.sqrt(1 + across**2 + down[:, None] ** 2), dtype)
    lengths.flags.writeable = False
    return lengths


def median_stride(pixels: int) -> int:
    """Return the step between the rows and columns that a frame of this many pixels is sampled at for its median.

    Both back ends use it, so that they find the median range from the same 20,000 pixels or so.
    """
    return max(int((pixels / _MEDIAN_SAMPLE_PIXELS) ** 0.5), 1)


def median_and_farthest_m(range_m: Floats, largest_m: float) -> tuple[float, float]:
    """Return a scene's median range and its farthest range, without open water unless there is nothing else.

    Args:
        range_m: The (height, width) ranges in metres, with no holes.
        largest_m: The largest value in `range_m`, which the caller has found already.

    Returns:
        The median and the farthest range, in metres.
    """
    stride = median_stride(range_m.size)
    sample_m = range_m[::stride, ::stride].flatten()
    if largest_m >= OPEN_WATER_FROM_M and (near_m := sample_m[sample_m < OPEN_WATER_FROM_M]).size:
        sample_m, largest_m = near_m, float(near_m.max())
    sample_m.partition(len(sample_m) // 2)
    return float(sample_m[len(sample_m) // 2]), largest_m


def placement(conditions: Conditions) -> tuple[float, float, float]:
    """Return the three upper limits that `range_scale` keeps to.

    Args:
        conditions: The placement fields and the water's attenuation are read.

    Returns:
        The limits on the placed median range in metres, on the placed farthest range in metres, and on the factor
        itself. A limit that does not apply is infinite.
    """
    if conditions.true_range or not (conditions.farthest_m or conditions.optical_thickness):
        return inf, inf, 1.0
    median_m, farthest_m, factor = inf, conditions.farthest_m or inf, inf
    if not conditions.farthest_m and conditions.optical_thickness:
        median_m = conditions.optical_thickness / max(beam_attenuation_per_m(conditions), 1e-30)
        factor = conditions.max_stretch
    if conditions.placed_by_m:
        return inf, inf, min(min(median_m, farthest_m) / conditions.placed_by_m, factor)
    return median_m, farthest_m, factor


def range_scale(conditions: Conditions, median_range_m: float, farthest_range_m: float) -> float:
    """Return the factor on all of a scene's ranges that places it in the water.

    The factor is::

        k = min(tau / (c median(z)), max_stretch)     with `optical_thickness`
        k = farthest_m / max(z)                       with `farthest_m`
        k = 1                                         with `true_range`, or with neither field

    - z: the scene's ranges, in metres. `placed_by_m` takes the place of median(z) or max(z) if it is set.
    - tau: `optical_thickness`, which has no unit.
    - c: the beam attenuation a + b at 550 nm, per metre.

    The first rule is this project's own. The second is that of UWCNN (Li, Anwar and Porikli, 2020).

    Args:
        conditions: The placement fields and the water's attenuation are read.
        median_range_m: The scene's median range before placement.
        farthest_range_m: The scene's farthest range before placement.

    Returns:
        The factor k, which has no unit.
    """
    median_m, farthest_m, factor = placement(conditions)
    return min(median_m / median_range_m, farthest_m / farthest_range_m, factor)
