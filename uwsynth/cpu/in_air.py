"""Preparing a scene for the kernels. This does not depend on the water, so it is done once and cached."""

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from uwsynth.compiled.lanes import pad_rows
from uwsynth.core.arrays import Array, Doubles, Floats, Image
from uwsynth.core.boxes import Boxes
from uwsynth.core.scene import Border, Intrinsics, Scene
from uwsynth.cpu.halving import halve
from uwsynth.cpu.haze import KernelImage
from uwsynth.cpu.range_table import assign_rows
from uwsynth.prepare.drying import dry
from uwsynth.prepare.framing import FilledScene, frame_inside
from uwsynth.prepare.inversion import invert_water
from uwsynth.prepare.levelling import level
from uwsynth.prepare.measured import Readings, readings_of
from uwsynth.prepare.placement import median_and_farthest_m, ray_lengths
from uwsynth.prepare.procedural_depth import stretch_grid
from uwsynth.water.conditions import Conditions


@dataclass(frozen=True, eq=False)
class InAirScene:
    """A scene that is trimmed, resized, filled and levelled, but not yet in any water."""

    clear: Image
    """The read-only (height, width, 3) uint8 clear picture."""
    range_m: Floats
    """The read-only (height, width) ranges before placement."""
    median_range_m: float
    """The median of those ranges, without open water."""
    farthest_range_m: float
    """The largest of those ranges, without open water."""
    camera: Intrinsics
    """The camera, in the pixels of `clear`."""
    frame: KernelImage
    """The picture and its table row numbers, as the kernels read them."""
    sample_ranges_m: Doubles
    """The ranges to evaluate the range table at, before placement."""
    boxes: Boxes | None
    """The labelled objects, in the pixels of `clear`."""
    mask: Array | None
    """The label of each pixel."""
    readings: Readings
    """The depth map as it was given."""
    along_rays: bool
    """Whether `range_m` is measured along each pixel's ray, and not along the lens axis."""

    @cached_property
    def halved(self) -> KernelImage | None:
        """The `frame` at half size, for the metering pass. A small frame has none."""
        return halve(self.frame, self.along_rays)

    @cached_property
    def measured(self) -> Array:
        """A read-only (height, width) array that is True where `range_m` comes from a measurement of that pixel."""
        depth_m: Array = self.range_m
        if self.along_rays:
            depth_m = depth_m / ray_lengths(self.camera, *depth_m.shape)
        measured = self.readings.agree_with(depth_m)
        measured.flags.writeable = False
        return measured


# Each scene keeps its results for this many different settings.
_CACHED_PER_SCENE = 4

# About this many rows stand for a photo in the histograms of `prepare_photo`.
_COUNTED_ROWS = 64
_prepared: WeakKeyDictionary[Scene, dict[object, InAirScene]] = WeakKeyDictionary()


def prepare(scene: Scene, conditions: Conditions) -> InAirScene:
    """Return the scene prepared as the conditions ask. The result is cached for as long as the scene exists."""
    levelling = (conditions.level_mean, conditions.level_cool) if conditions.level else None
    dry_mean = conditions.level_mean if conditions.dry else None
    settings = conditions.trim, conditions.size, levelling, dry_mean, _is_along_rays(conditions)
    cached = _prepared.get(scene, {})
    if (in_air := cached.get(settings)) is None:
        readings = readings_of(scene, conditions.trim)
        filled = frame_inside(scene, readings.border, conditions.size)
        in_air = _prepare_frame(invert_water(filled, readings) if scene.through_water else filled, conditions, readings)
        _prepared[scene] = dict([*cached.items(), (settings, in_air)][-_CACHED_PER_SCENE:])
    return in_air


def _prepare_frame(filled: FilledScene, conditions: Conditions, readings: Readings) -> InAirScene:
    range_m = _as_range(filled.depth_m, filled.camera, conditions)
    return _assemble(filled, _without_cast(filled.rgb, conditions), range_m, range_m, conditions, readings)


def prepare_photo(filled: FilledScene, conditions: Conditions) -> InAirScene:
    """Prepare a photo that is rendered only once, and whose depth is a small, smooth grid that covers it.

    This takes shortcuts that `prepare` cannot, since stored pairs must keep their pixels. They move few values by
    more than a level. The photo may be made read-only.
    """
    (height, width), (rows, columns) = filled.rgb.shape[:2], filled.depth_m.shape
    grid_m = _as_range(filled.depth_m, filled.camera.scaled(columns / width, rows / height), conditions)
    clear = _without_cast(filled.rgb, conditions, max(height // _COUNTED_ROWS, 1))
    readings = Readings(None, (width, height), Border())
    return _assemble(filled, clear, stretch_grid(grid_m, (height, width)), grid_m, conditions, readings)


def _is_along_rays(conditions: Conditions) -> bool:
    return conditions.formula != "uwcnn"  # The UWCNN formula takes the depth map as it is.


def _as_range(depth_m: Floats, camera: Intrinsics, conditions: Conditions) -> Floats:
    if not _is_along_rays(conditions):
        return np.ascontiguousarray(depth_m)
    return depth_m * ray_lengths(camera, *depth_m.shape)


def _without_cast(rgb: Image, conditions: Conditions, step: int = 1) -> Image:
    if conditions.dry:
        return dry(rgb, conditions.level_mean, step)
    return level(rgb, conditions.level_mean, conditions.level_cool, step) if conditions.level else rgb


def _assemble(
    filled: FilledScene,
    clear: Image,
    range_m: Floats,
    sample_m: Floats,
    conditions: Conditions,
    readings: Readings,
) -> InAirScene:
    """Lay a scene out for the kernels. `sample_m` has the extremes and the median of `range_m`."""
    nearest_m, farthest_m, *_ = cv2.minMaxLoc(sample_m)
    table_rows, sample_ranges_m = assign_rows(range_m, nearest_m, farthest_m)
    frame = KernelImage(pad_rows(clear), table_rows, clear.shape[1])
    # Numba would compile once for writeable arrays and again for read-only ones.
    frame.rgb.flags.writeable = clear.flags.writeable = range_m.flags.writeable = False
    return InAirScene(
        clear,
        range_m,
        *median_and_farthest_m(sample_m, farthest_m),
        filled.camera,
        frame,
        sample_ranges_m,
        filled.boxes,
        filled.mask,
        readings,
        _is_along_rays(conditions),
    )
