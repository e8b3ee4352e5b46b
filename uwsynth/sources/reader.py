"""Reading one scene from its files."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uwsynth.core.arrays import Array, Floats, Image
from uwsynth.core.boxes import Boxes
from uwsynth.core.error_context import naming
from uwsynth.core.pixels.conversion import as_rgb
from uwsynth.core.pixels.orientation import turn_upright
from uwsynth.core.pixels.size import size_text
from uwsynth.core.scene import DEFAULT_FOV_DEG, Border, Intrinsics, Scene, checked_mask
from uwsynth.errors import InputError
from uwsynth.io.archives import read_frame
from uwsynth.io.calibration import Calibration, read_calibration
from uwsynth.io.depth import PACKINGS, read_depth_map
from uwsynth.io.images import is_single_channel, read_oriented_photo
from uwsynth.io.masks import Palette, read_mask
from uwsynth.sources import units
from uwsynth.sources.entry import Entry
from uwsynth.sources.file_names import DISPARITY_WORDS, parse_name
from uwsynth.sources.invented_depth import InventedDepth
from uwsynth.sources.label_reading import read_boxes
from uwsynth.sources.presets import PRESETS, Preset
from uwsynth.sources.registration import FLIPS, align
from uwsynth.water.optics import OPEN_WATER_M

GIVEN, ASSUMED, MADE_UP = "given", "assumed", "made up"
_UNIT_IN_NAME = re.compile(r"(?i)depths?[-_ ]?(mm|cm)(?![a-z])")


class Reading(NamedTuple):
    """A scene, and how it was read."""

    scene: Scene
    """The scene, with z-depth in metres."""
    stored_depth: Array
    """The depth map's values before they were converted to metres, (height, width)."""
    depth_unit: str
    """The unit of `stored_depth`, as `units.parse_unit` returns it."""
    unit_origin: str
    """Where the unit comes from: `GIVEN`, `ASSUMED`, `MADE_UP`, or the preset or file that names it."""
    camera_origin: str
    """The preset or file that gives the intrinsics. It is empty if the field of view gives them."""
    palette: Palette
    """The colours of the mask's file, if it has a palette."""


class _Arrays(NamedTuple):
    """A scene's upright photo and its depth, before the depth is converted to metres."""

    rgb: Image
    depth: Array
    preset: Preset
    orientation: int = 1
    """The EXIF orientation with which the photo was stored."""
    mask: Array | None = None
    """The mask that an archive holds beside the photo."""
    made_up_unit: str = ""
    """The unit of depth that was made up, and not read."""
    boxes: Boxes | None = None
    """The labelled objects."""


@dataclass(frozen=True)
class Reader:
    """The settings with which a source's scenes are read. It is small, so it can be sent to workers."""

    root: Path
    """The folder that the entries' paths start from."""
    depth_unit: str | None = None
    """The unit that the user named, as `units.parse_unit` returns it. With None, each scene finds its own."""
    fov_deg: float = DEFAULT_FOV_DEG
    """The field of view across the longer side, in degrees, for scenes that have no intrinsics."""
    borders: Mapping[str, Border] | None = None
    """The border to trim from each size of frame, such as "640x480". With None, each scene finds its own."""
    invented_depth: InventedDepth | None = None
    """How to make depth up, or None to read depth maps."""
    classes: tuple[str, ...] | None = None
    """The class names, or None for a source with no labels."""
    depth_flip: str | None = None
    """A key of `FLIPS`. None flips nothing, as "none" does, but lets the maps be checked against their photos."""
    along_ray: bool = False
    """Whether the maps hold the distance along each pixel's ray, and not z-depth."""
    through_water: bool = False
    """Whether the photos were taken through water, so that they are dried before they are rendered."""

    def read(self, entry: Entry, camera: Intrinsics | None = None) -> Reading:
        """Read a scene's photo, depth and labels.

        Args:
            entry: The scene's files.
            camera: Intrinsics in the photo's pixels, which overrule the scene's calibration file and its preset.

        Returns:
            The scene, with z-depth in metres, and how it was read.

        Raises:
            InputError: A file cannot be read or does not fit the photo, or the depth is absurd in its unit.
        """
        calibration = calibration_of(self.root, entry)
        stored = self._read_arrays(entry)
        rgb, preset = stored.rgb, stored.preset
        depth = turn_upright(stored.depth, FLIPS[self.depth_flip or "none"])
        mask, palette = self._read_mask(entry, rgb, stored.orientation) if entry.mask else (stored.mask, None)

        height, width = rgb.shape[:2]
        rig, camera_origin = _choose_calibration(entry, calibration, preset)
        camera = camera or rig.camera_for(width, height) or Intrinsics.from_fov(width, height, self.fov_deg)
        with naming(self.root / (entry.depth or entry.rgb)):
            if stored.made_up_unit:
                unit, unit_origin = stored.made_up_unit, MADE_UP
            elif self.depth_unit:
                unit, unit_origin = self.depth_unit, GIVEN
            else:
                unit, unit_origin = _find_unit(entry, depth, preset, calibration, rig)
            depth_m = self._to_metres(depth, unit, preset, rig)
            if self.along_ray or preset.along_ray:
                depth_camera = camera.scaled(*np.divide(depth.shape, (height, width))[::-1])
                depth_m = units.ray_to_z_depth(depth_m, depth_camera)
            scene = Scene(
                rgb,
                depth_m,
                entry.key,
                intrinsics=camera,
                border=None if self.borders is None else self.borders.get(size_text(rgb), Border()),
                boxes=stored.boxes,
                mask=mask,
                # Inverse depth has a nominal scale, so its reach cannot show whether a hole at the top is the sky.
                outdoor=True if unit == units.INVERSE and preset.outdoor is None else preset.outdoor,
                made_up_depth=self.invented_depth is not None,
                through_water=self.through_water,
            )
            units.check_plausible(scene.depth_m, unit)
        return Reading(scene, depth, unit, unit_origin, camera_origin, palette)

    def read_photo(self, entry: Entry) -> Image:
        """Read only a scene's photo, as (height, width, 3) uint8."""
        return self._read_arrays(entry).rgb if entry.is_in_archive else read_oriented_photo(self.root / entry.rgb)[0]

    def _read_arrays(self, entry: Entry) -> _Arrays:
        """Read the photo and its boxes, and read or make up its depth."""
        path, preset = self.root / entry.rgb, PRESETS.get(entry.preset, Preset())
        if entry.is_in_archive:
            photo, depth, mask = read_frame(path, entry.frame)
            with naming(path):
                rgb = as_rgb(photo)
            return _Arrays(rgb, depth, preset, mask=mask, boxes=self._read_boxes(entry, rgb, orientation=1))
        rgb, orientation = read_oriented_photo(path)
        boxes = self._read_boxes(entry, rgb, orientation)
        if self.invented_depth:
            depth, unit = self.invented_depth.make(self.root, rgb, entry.key, boxes)
            return _Arrays(rgb, depth, preset, orientation, made_up_unit=unit, boxes=boxes)
        preset = self._checked_preset(entry, preset)
        depth = align(self._valid_depth(entry, self.depth_unit or preset.unit), rgb, orientation)
        return _Arrays(rgb, depth, preset, orientation, boxes=boxes)

    def _read_boxes(self, entry: Entry, rgb: Image, orientation: int) -> Boxes | None:
        return None if self.classes is None else read_boxes(self.root, entry, self.classes, rgb, orientation)

    def _read_mask(self, entry: Entry, rgb: Image, orientation: int) -> tuple[Array, Palette]:
        try:
            mask, palette = read_mask(self.root / entry.mask)
            with naming(self.root / entry.mask):
                return checked_mask(align(np.atleast_2d(mask), rgb, orientation), rgb), palette
        except InputError as error:
            raise InputError(f"{error} (`masks='none'` leaves masks out)") from None

    def _to_metres(self, stored: Array, unit: str, preset: Preset, rig: Calibration) -> Floats:
        if unit == units.DISPARITY:
            depth_m = units.disparity_to_metres(stored, rig, preset.disparity_steps, preset.disparity_zero)
        else:
            depth_m = units.to_metres(stored, unit, preset.sky)
        if self.invented_depth:  # It has no holes. Where an estimator gives zero, it sees no end.
            np.nan_to_num(depth_m, copy=False, nan=OPEN_WATER_M)
        return depth_m

    def _checked_preset(self, entry: Entry, preset: Preset) -> Preset:
        """Drop a preset for depth that is packed into colours if the map has one channel, and so is not packed."""
        return Preset() if preset.unit in PACKINGS and is_single_channel(self.root / entry.depth) else preset

    def _valid_depth(self, entry: Entry, unit: str | None) -> Array:
        """Read the depth map, with holes wherever its validity mask is zero."""
        stored = read_depth_map(self.root / entry.depth, unit if unit in PACKINGS else None)
        if not entry.validity:
            return stored
        valid = read_depth_map(self.root / entry.validity)
        if valid.shape != stored.shape:
            raise InputError(f"{self.root / entry.validity}: {size_text(valid)} is not its depth map's size")
        return np.where(valid > 0, stored, np.array(np.nan if stored.dtype.kind == "f" else 0, stored.dtype))


def calibration_of(root: Path, entry: Entry) -> Calibration:
    """Read a scene's calibration file, or return an empty calibration if it has none."""
    if not entry.calibration:
        return Calibration()
    return read_calibration(root / entry.calibration, Path(entry.rgb).stem)


def _choose_calibration(entry: Entry, calibration: Calibration, preset: Preset) -> tuple[Calibration, str]:
    """Return the calibration that gives the camera, and its origin: the scene's file, or else its preset, or ""."""
    for rig, origin in ((calibration, entry.calibration), (preset.default_calibration, f"the {entry.preset} preset")):
        if rig.camera or rig.fov_deg:
            return rig, origin
    return calibration, ""


def _find_unit(
    entry: Entry, stored: Array, preset: Preset, calibration: Calibration, rig: Calibration
) -> tuple[str, str]:
    """Return the depth's unit and where it comes from. `rig` is what `_choose_calibration` chose."""
    from_preset = f"the {entry.preset} preset"
    if preset.unit == units.DISPARITY:
        is_metric = units.can_triangulate(rig, stored.shape[1]) and stored.itemsize > 1
        return units.DISPARITY if is_metric else units.INVERSE, from_preset
    name = parse_name(entry.depth)
    words = name.in_stem.markers if name.in_stem.role else name.in_folder.markers
    if DISPARITY_WORDS.intersection(words) or (rig.baseline_m and name.suffix == ".pfm" and not name.role):
        return units.DISPARITY, entry.calibration
    if calibration.units_per_metre and stored.dtype.kind != "f" and stored.itemsize > 1:
        return units.parse_unit(calibration.units_per_metre), entry.calibration
    if preset.unit and stored.itemsize > 1:
        return preset.unit, from_preset
    if stored.itemsize > 1 and (named := _UNIT_IN_NAME.search(entry.depth)):
        return named[1].lower(), "the name of the depth map"
    return units.usual_unit(stored), ASSUMED
