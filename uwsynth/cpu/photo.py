"""Putting a photo that has no depth under water, so that each of its labelled objects still shows."""

from dataclasses import replace
from math import log
from typing import Any

import numpy as np

from uwsynth.core.arrays import Floats, Image
from uwsynth.core.boxes import Boxes
from uwsynth.core.scene import Intrinsics
from uwsynth.cpu.in_air import prepare_photo
from uwsynth.cpu.maps import visibility
from uwsynth.cpu.submerged import SubmergedScene, check_conditions, place_in_water
from uwsynth.prepare.framing import FilledScene
from uwsynth.prepare.objects import Objects
from uwsynth.prepare.procedural_depth import depth_grid
from uwsynth.water.conditions import Conditions

MIN_VISIBILITY = 0.1
"""The fraction of its contrast that each labelled object keeps, as `Pair.visibility` measures it."""
# Each step aims a little higher, so that one is usually enough.
_AIMED_VISIBILITY = 1.25 * MIN_VISIBILITY
_MOST_STEPS = 12
_BEAM_WIDENING = 1.3
_STAND_IN_PX = 96
# An object that could be anywhere is taken to be this fraction of the frame's sides.
_UNKNOWN_OBJECT_SIDE = 0.06

# Glibc returns freed memory to the system unless it has once freed a larger block. Without this one, which is never
# touched, taking those pages back for each photo would add up to half to its time.
np.empty(30 << 20, np.uint8)


def photo_depth_grid(shape: tuple[int, ...], conditions: Conditions, objects: Objects) -> Floats:
    """Return the small grid of z-depths in metres that `submerge_photo` stretches over a photo of this shape."""
    return depth_grid(shape, conditions.pattern_seed, "", objects.corners_px)


def submerge_photo(
    rgb: Image, conditions: Conditions, objects: Objects, camera: Intrinsics | None = None
) -> SubmergedScene:
    """Give a photo procedural depth, and place it in water that hides none of its objects.

    Args:
        rgb: A (height, width, 3) uint8 sRGB photo. It is not copied, so it must not change while the result is used.
        conditions: The water, the light and the camera. `pattern_seed` decides the depth. `trim` and `size` are
            ignored, because they would move the labels.
        objects: What is labelled in the photo.
        camera: The camera. By default, it sees 60 degrees across the longer side.

    Returns:
        The scene in its water. Its conditions are those that were used, so they record any thinning.
    """
    check_conditions(conditions)
    height, width = shape = rgb.shape[:2]
    grid_m, corners_px = photo_depth_grid(shape, conditions, objects), objects.corners_px
    boxes = Boxes(corners_px, np.zeros(len(corners_px), np.int64)) if len(corners_px) else None
    camera = camera or Intrinsics.from_fov(width, height)
    in_air = prepare_photo(FilledScene(np.ascontiguousarray(rgb).view(), grid_m, camera, boxes, None), conditions)
    if objects.anywhere:
        conditions = replace(conditions, open_water=0.0) if conditions.open_water else conditions
        corners_px = np.vstack([corners_px, np.multiply(_farthest_box(grid_m), (width, height) * 2)])
    submerged = place_in_water(in_air, conditions)
    for step in range(_MOST_STEPS if len(corners_px) else 0):
        if (least := visibility(corners_px, submerged).min()) >= MIN_VISIBILITY:
            break
        # Contrast falls about exponentially with the amount of water. The last step leaves none.
        factor = log(_AIMED_VISIBILITY) / log(max(least, 1e-30)) if step < _MOST_STEPS - 1 else 0.0
        submerged = place_in_water(in_air, _thinned(submerged, factor))
    return submerged


def safe_conditions(shape: tuple[int, ...], conditions: Conditions, objects: Objects, camera: Intrinsics) -> Conditions:
    """Return the conditions that `submerge_photo` would use, for another back end.

    Visibility depends neither on a photo's pixels nor on its size, so it is measured on a small, blank one.
    """
    if not (len(objects.corners_px) or objects.anywhere):
        return conditions
    height, width = (max(round(side * min(_STAND_IN_PX / max(shape), 1)), 1) for side in shape)
    scale = width / shape[1], height / shape[0]
    small = objects._replace(corners_px=objects.corners_px * (scale * 2))
    restored: dict[str, Any] = {"level": conditions.level, "dry": conditions.dry, "sigma_px": conditions.sigma_px}
    blank = replace(conditions, level=False, dry=False, sigma_px=conditions.sigma_px * max(scale))
    submerged = submerge_photo(np.zeros((height, width, 3), np.uint8), blank, small, camera.scaled(*scale))
    return conditions if submerged.conditions is blank else replace(submerged.conditions, **restored)


def _farthest_box(grid_m: Floats) -> tuple[float, ...]:
    """Return the corners, as fractions of the frame, of a small box where the depth is greatest."""
    row, column = divmod(int(grid_m.argmax()), grid_m.shape[1])
    top, left = ((1 - _UNKNOWN_OBJECT_SIDE) * at / (len(grid_m) - 1) for at in (row, column))
    return left, top, left + _UNKNOWN_OBJECT_SIDE, top + _UNKNOWN_OBJECT_SIDE


def _thinned(submerged: SubmergedScene, factor: float) -> Conditions:
    """Return conditions with a fraction of the absorption and scattering, which leave the scene where it is."""
    conditions = submerged.conditions
    if conditions.lamp_power and conditions.lamp_cone_deg < 180:
        # An object may also be lost outside the beam, where thinner water would leave it in the dark.
        conditions = replace(conditions, lamp_cone_deg=min(_BEAM_WIDENING * conditions.lamp_cone_deg, 180.0))
        factor **= 0.5
    farthest_m = submerged.range_scale * submerged.in_air.farthest_range_m
    return replace(
        conditions,
        absorption_scale=factor * conditions.absorption_scale,
        scattering_scale=factor * conditions.scattering_scale,
        farthest_m=min(max(farthest_m, 0.001), 1000.0),
        placed_by_m=None,
    )
