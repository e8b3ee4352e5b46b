"""Preparing a scene for the kernels. This does not depend on the water, so it is done once and cached."""

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from uwsynth.compiled.lanes import pad_rows
from uwsynth.core.arrays import Array, Doubles, Floats, Image
from uwsynth.core.boxes import Boxes
from uwsynth.core.scene import Intrinsics, Scene
from uwsynth.cpu.halving import halve
from uwsynth.cpu.haze import KernelImage
from uwsynth.cpu.range_table import assign_rows
from uwsynth.prepare.drying import dry
from uwsynth.prepare.framing import FilledScene, frame_inside
from uwsynth.prepare.inversion import invert_water
from uwsynth.prepare.levelling import level
from uwsynth.prepare.measured import Readings, readings_of
from uwsynth.prepare.placement import median_and_farthest_m, ray_lengths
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
_prepared: WeakKeyDictionary[Scene, dict[object, InAirScene]] = WeakKeyDictionary()


def prepare(scene: Scene, conditions: Conditions) -> InAirScene:
    """Return the scene prepared as the conditions ask. The result is cached for as long as the scene exists."""
    levelling = (conditions.level_mean, conditions.level_cool) if conditions.level else None
    dry_mean = conditions.level_mean if conditions.dry else None
    settings = conditions.trim, conditions.size, levelling, dry_mean, conditions.formula == "uwcnn"
    cached = _prepared.get(scene, {})
    if (in_air := cached.get(settings)) is None:
        readings = readings_of(scene, conditions.trim)
        filled = frame_inside(scene, readings.border, conditions.size)
        in_air = prepare_frame(invert_water(filled, readings) if scene.through_water else filled, conditions, readings)
        _prepared[scene] = dict([*cached.items(), (settings, in_air)][-_CACHED_PER_SCENE:])
    return in_air


def prepare_frame(filled: FilledScene, conditions: Conditions, readings: Readings, step: int = 1) -> InAirScene:
    """Do what `prepare` does after framing, with no cache. The photo and the depth may be made read-only.

    The histograms and the median range are taken from one row in each `step`, and the median from as few columns.
    """
    clear, depth_m, camera, boxes, mask = filled
    along_rays = conditions.formula != "uwcnn"  # The UWCNN formula takes the depth map as it is.
    range_m = depth_m * ray_lengths(camera, *depth_m.shape) if along_rays else np.ascontiguousarray(depth_m)
    if conditions.dry:
        clear = dry(clear, conditions.level_mean, step)
    elif conditions.level:
        clear = level(clear, conditions.level_mean, conditions.level_cool, step)

    nearest_m, farthest_m, *_ = cv2.minMaxLoc(range_m)
    table_rows, sample_ranges_m = assign_rows(range_m, nearest_m, farthest_m)
    frame = KernelImage(pad_rows(clear), table_rows, clear.shape[1])
    # Numba would compile once for writeable arrays and again for read-only ones.
    frame.rgb.flags.writeable = clear.flags.writeable = range_m.flags.writeable = False
    return InAirScene(
        clear,
        range_m,
        *median_and_farthest_m(range_m[step // 2 :: step, step // 2 :: step], farthest_m),
        camera,
        frame,
        sample_ranges_m,
        boxes,
        mask,
        readings,
        along_rays,
    )
