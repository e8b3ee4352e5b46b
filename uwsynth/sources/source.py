"""Opening a set of RGB-D scenes, or reading one scene."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from uwsynth.core.scene import DEFAULT_FOV_DEG, Scene
from uwsynth.errors import SettingError, unknown
from uwsynth.io.images import PHOTO_SUFFIXES
from uwsynth.recipes.recipe import Recipe
from uwsynth.sources.depth_checks import DepthCheck
from uwsynth.sources.entry import Entry
from uwsynth.sources.file_names import FileName, parse_name
from uwsynth.sources.finding import Found, find_scenes
from uwsynth.sources.invented_depth import DEFAULT_MODEL, InventedDepth
from uwsynth.sources.keys import scene_keys
from uwsynth.sources.label_finding import attach_labels
from uwsynth.sources.listing import Folders
from uwsynth.sources.old_water import Tint, is_through_water
from uwsynth.sources.presets import recognise
from uwsynth.sources.reader import Reader
from uwsynth.sources.registration import FLIPS
from uwsynth.sources.sampling import Sample, take_sample
from uwsynth.sources.sidecars import NONE, find_calibrations, find_masks, find_validity_masks
from uwsynth.sources.units import parse_unit


@dataclass(frozen=True, eq=False)
class Source:
    """A sequence of RGB-D scenes, each of which is read from its files when it is asked for.

    `open_source` makes one. It has a length, and gives a `Scene` for an index or in a loop.

    Example:
        >>> import uwsynth as uw
        >>> source = uw.open_source("examples/rgbd")
        >>> [scene.key for scene in source]
        ['adirondack', 'desk', 'jadeplant', 'motorcycle', 'office', 'playroom']
        >>> source.entries[1].files
        ('rgb/desk.jpg', 'depth/desk.png')
    """

    reader: Reader
    """The settings with which the scenes are read. `reader.root` is the source's folder."""
    entries: list[Entry] = field(repr=False)
    """The key and the files of each scene. Paths are relative to the source's folder."""
    sample: Sample
    """The depth's unit and range, and the photos' borders, as a few scenes show them."""
    unpaired: dict[str, str] = field(repr=False)
    """The files that should have been part of a scene, each with the reason why it is not."""
    warnings: list[str]
    """Sentences for the user about what was chosen or left out."""
    ignored_files: int
    """The number of other files, which belong to no scene."""
    dry: bool | None = None
    """What the caller said about drying, or None if `through_water` was decided from the photos."""

    def __len__(self) -> int:
        return len(self.entries)

    def __getitem__(self, index: int) -> Scene:
        return self.reader.read(self.entries[index]).scene

    def __iter__(self) -> Iterator[Scene]:
        return (self[index] for index in range(len(self)))

    @property
    def classes(self) -> tuple[str, ...] | None:
        """The names that the boxes' class numbers stand for, or None if there are no labels."""
        return self.reader.classes

    @property
    def through_water(self) -> bool:
        """Whether the photos were taken through water, which is then taken out before new water is added."""
        return self.reader.through_water

    def check_true_range(self, recipe: Recipe) -> None:
        """Refuse a recipe that keeps the scenes' metres, unless the unit of their depth is known.

        Args:
            recipe: The recipe in which the scenes will be rendered.

        Raises:
            SettingError: The recipe keeps the metres, but the depth has no unit or only an assumed one.
        """
        fields = recipe.to_dict()
        asks = fields.get("true_range")
        if not asks and (fields.get("optical_thickness") or fields.get("farthest_m")):
            return
        subject = "`true_range`" if asks else "a recipe with no optical_thickness or farthest_m"
        needs = f"{self.reader.root}: {subject} needs depth in a known unit"
        if asks and not self.sample.is_metric:
            raise SettingError(f"{needs}, and this has none")
        if unit := self.sample.guessed_unit:
            raise SettingError(
                f"{needs}, and nothing here names one; pass `depth_unit='{unit}'` if a median depth of "
                f"{self.sample.median_m:.3g} m is right, or else the stored units in a metre"
            )

    @property
    def problems(self) -> list[str]:
        """A message for each file in `unpaired`, with its path and the reason."""
        return [f"{self.reader.root / file}: {reason}" for file, reason in self.unpaired.items()]


def open_source(
    path: str | Path,
    depth_unit: str | float | None = None,
    fov_deg: float = DEFAULT_FOV_DEG,
    *,
    depth: str | None = None,
    depth_model: str | Path | None = None,
    seed: int = 0,
    labels: str | Path | None = None,
    masks: str | Path | None = None,
    depth_maps: str | None = None,
    depth_flip: str | None = None,
    along_ray: bool = False,
    dry: bool | None = None,
) -> Source:
    """Find the scenes in a folder, a CSV list or an HDF5 file, and check a few of them.

    docs/sources.md has the rules by which photos, depth maps and labels are found.

    Args:
        path: The folder or file.
        depth_unit: A unit's name, such as "mm" or "inverse", or the stored units in a metre. By default, a calibration
            file or the dataset says; failing that, integers are millimetres and floats are metres.
        fov_deg: The field of view across the longer side, in degrees, where no intrinsics are found.
        depth: "procedural" or "estimate" makes depth up, for photos that have none.
        depth_model: The Hub name or the folder of the Depth Anything V2 model that "estimate" uses.
        seed: The seed of procedural depth.
        labels: A folder of YOLO or VOC files, a COCO file, or "none". By default they are looked for beside the photos.
        masks: A folder of segmentation masks, or "none". By default they are looked for too.
        depth_maps: Where a scene has several depth maps, the name of the folder to use, or a pattern for file names.
        depth_flip: "vertical", "horizontal" or "both" flips each depth map. "none" takes them as they are, without
            checking them against their photos.
        along_ray: Whether the maps hold the distance along each pixel's ray, and not z-depth.
        dry: Whether the photos were taken through water, which rendering then takes out first. By default, this is
            decided once for the whole source, from the colours of up to 48 photos.

    Returns:
        The scenes, each of which is read when it is asked for.

    Raises:
        InputError: There is no scene that can be read, or the depth does not fit its unit or its photos.
        SettingError: An argument is unknown, or does not go with another.

    Example:
        >>> import uwsynth as uw
        >>> source = uw.open_source("examples/rgbd", depth_unit="mm", labels="examples/boxes")
        >>> len(source), source[0].key
        (6, 'adirondack')
        >>> "chair" in source.classes
        True
    """
    folders = Folders(source_root(path))
    if depth and (depth_unit is not None or depth_maps or depth_flip or along_ray):
        raise SettingError("`depth` makes depth up, so it takes no `depth_unit` or other option for depth maps")
    reader = _reader(folders.root, depth_unit, fov_deg, depth_flip, along_ray)
    reader = replace(reader, invented_depth=_invented_depth(folders, depth, depth_model, seed))
    found = find_scenes(Path(path), folders, bool(depth), depth_maps)
    photos = [parse_name(entry.rgb) for entry in found.entries]
    entries = _with_sidecars(folders, found, photos, masks, has_depth_maps=not depth)
    entries, classes, label_warnings = attach_labels(folders, entries, photos, found.others, labels)
    if depth == "procedural" and classes:
        reader = replace(reader, invented_depth=InventedDepth(depth, seed, follows_boxes=True))
    reader = replace(reader, classes=classes)
    sample = take_sample(reader, entries)

    used = {file for entry in entries for file in (*entry.files, entry.calibration, entry.labels) if file}
    warnings = found.warnings + label_warnings + _warn_of_unread_calibration(folders.root, entries[0], sample)
    if depth:
        warnings += _warn_of_unused_pictures(folders.root, found.others, used)
    ignored = max(found.file_count - len(used.union(found.unpaired)), 0)
    through_water = is_through_water(sample.tints) if dry is None else dry
    reader = replace(reader, borders=sample.borders, through_water=through_water)
    return Source(reader, entries, sample, found.unpaired, warnings, ignored, dry)


def read_scene(
    rgb: str | Path,
    depth: str | Path,
    depth_unit: str | float | None = None,
    fov_deg: float = DEFAULT_FOV_DEG,
    *,
    depth_flip: str | None = None,
    along_ray: bool = False,
    dry: bool | None = None,
) -> Scene:
    """Read a photo and its depth map, with any calibration beside them, as `open_source` would.

    Args:
        rgb: The photo's file.
        depth: The depth map's file.
        depth_unit: A unit's name, such as "mm" or "inverse", or the stored units in a metre. By default, it is found
            as `open_source` finds it.
        fov_deg: The field of view across the longer side, in degrees, if no intrinsics are found.
        depth_flip: "vertical", "horizontal" or "both" flips the depth map. "none" takes it as it is, without checking
            it against the photo.
        along_ray: Whether the map holds the distance along each pixel's ray, and not z-depth.
        dry: Whether the photo was taken through water, which rendering then takes out first. By default, it counts as
            that only if nearly all of it is strongly blue or green.

    Returns:
        The scene, with z-depth in metres.

    Raises:
        InputError: A file cannot be read, or the depth does not fit its unit or its photo.
        SettingError: The unit or the flip is unknown.

    Example:
        >>> import uwsynth as uw
        >>> scene = uw.read_scene("examples/rgbd/rgb/desk.jpg", "examples/rgbd/depth/desk.png", depth_unit="mm")
        >>> scene.key, scene.rgb.shape, scene.depth_m.shape
        ('desk', (480, 640, 3), (480, 640))
    """
    photo, depth_map = Path(rgb), Path(depth)
    folders = Folders(Path(os.path.commonpath([photo.parent.resolve(), depth_map.parent.resolve()])))
    entry = Entry(scene_keys([photo.name])[0], folders.relative(photo), folders.relative(depth_map))
    entry = entry._replace(preset=recognise(folders, [entry.depth]).presets.get(entry.depth, ""))
    (calibration,) = find_calibrations(folders, [entry])
    # From here on the paths are the caller's own, so that messages name them as they were given.
    entry = entry._replace(rgb=str(rgb), depth=str(depth), calibration=calibration and folders.absolute(calibration))
    reader = _reader(Path(), depth_unit, fov_deg, depth_flip, along_ray)
    reading = reader.read(entry)
    depth_check = DepthCheck(reader)
    depth_check.add(entry, reading)
    depth_check.check()
    return replace(reading.scene, through_water=is_through_water([Tint.of(reading.scene.rgb)]) if dry is None else dry)


def as_source(source: Source | str | Path) -> Source:
    """Return a source as it is, or open a path with the default settings."""
    return source if isinstance(source, Source) else open_source(source)


def source_root(path: str | Path) -> Path:
    """Return the folder that a source's paths start from: the path itself, or the folder of a list or archive."""
    return Path(path).parent if Path(path).is_file() else Path(path)


def _reader(root: Path, depth_unit: str | float | None, fov_deg: float, flip: str | None, along_ray: bool) -> Reader:
    if flip is not None and flip not in FLIPS:
        raise unknown("flip", flip, FLIPS)
    unit = None if depth_unit is None else parse_unit(depth_unit)
    return Reader(root, unit, fov_deg, depth_flip=flip, along_ray=along_ray)


def _invented_depth(folders: Folders, method: str | None, model: str | Path | None, seed: int) -> InventedDepth | None:
    if method != "estimate":
        if model:
            raise SettingError("`depth_model` needs `depth='estimate'`")
        return InventedDepth(method, seed) if method else None
    if model and Path(model).is_dir():
        return InventedDepth(method, model=f"./{folders.relative(Path(model).resolve())}")
    return InventedDepth(method, model=str(model or DEFAULT_MODEL))


def _with_sidecars(
    folders: Folders, found: Found, photos: list[FileName], masks: str | Path | None, has_depth_maps: bool
) -> list[Entry]:
    """Give each entry its calibration, the mask of its valid depth, and its segmentation mask."""
    sidecars = zip(
        found.entries,
        find_calibrations(folders, found.entries),
        find_validity_masks(photos, found.others if has_depth_maps else []),
        find_masks(folders, photos, found.others, masks),
        strict=True,
    )
    return [
        entry._replace(calibration=calibration, validity=valid, mask=mask or ("" if masks == NONE else entry.mask))
        for entry, calibration, valid, mask in sidecars
    ]


def _warn_of_unread_calibration(root: Path, first: Entry, sample: Sample) -> list[str]:
    if first.calibration and not sample.camera_origin and first.calibration != sample.unit_origin:
        return [f"{root / first.calibration} holds no camera matrix that can be read, so it is not used"]
    return []


def _warn_of_unused_pictures(root: Path, others: list[FileName], used: set[str]) -> list[str]:
    unused = [name.path for name in others if name.suffix in PHOTO_SUFFIXES and name.path not in used]
    if not unused:
        return []
    example = root / unused[0]
    return [f"{len(unused):,} pictures, such as {example}, are left out, for their names say they are no photos"]
