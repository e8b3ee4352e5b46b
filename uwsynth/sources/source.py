"""A set of RGB-D scenes."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from uwsynth.errors import InputError, SettingError
from uwsynth.io.depth import parse_unit
from uwsynth.io.images import PHOTO_SUFFIXES
from uwsynth.scene import DEFAULT_FOV_DEG, Scene
from uwsynth.sources.entry import Entry
from uwsynth.sources.finding import find_scenes
from uwsynth.sources.invented_depth import DEFAULT_MODEL, InventedDepth
from uwsynth.sources.labelling import attach_labels
from uwsynth.sources.listing import Folders
from uwsynth.sources.names import parse, scene_keys
from uwsynth.sources.presets import recognise
from uwsynth.sources.reader import Reader
from uwsynth.sources.sampling import Sample, take_sample
from uwsynth.sources.sidecars import NONE, find_calibrations, find_masks, find_validity_masks
from uwsynth.water.recipe import Recipe


@dataclass(frozen=True, eq=False)
class Source:
    """A sequence of scenes, each read when it is asked for."""

    reader: Reader
    entries: list[Entry] = field(repr=False)
    sample: Sample
    unpaired: dict[str, str] = field(repr=False)
    """Files that should have been part of a scene, and why they are not."""
    warnings: list[str]
    ignored_files: int

    def __len__(self) -> int:
        return len(self.entries)

    def __getitem__(self, index: int) -> Scene:
        return self.reader.read(self.entries[index]).scene

    def __iter__(self) -> Iterator[Scene]:
        return (self[index] for index in range(len(self)))

    @property
    def classes(self) -> tuple[str, ...] | None:
        """The names that the boxes' class numbers stand for; None if there are no boxes."""
        return self.reader.classes

    def check_true_range(self, recipe: Recipe) -> None:
        if recipe.to_dict().get("true_range") and not self.sample.is_metric:
            raise SettingError(f"{self.reader.root}: --true-range needs depth in a known unit, and this has none")

    @property
    def problems(self) -> list[str]:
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
) -> Source:
    """Find the scenes in a folder, a CSV list or an HDF5 file, and check a few. docs/sources.md has the rules.

    `depth` is "procedural", which uses `seed`, or "estimate". `labels` and `masks` are looked for beside the
    photos, unless they are a path or "none".
    """
    folders = Folders(source_root(path))
    if depth and depth_unit is not None:
        raise SettingError("--depth makes depth up, so it takes no --depth-unit")
    invented = _invented_depth(folders, depth, depth_model, seed)
    reader = Reader(folders.root, None if depth_unit is None else parse_unit(depth_unit), fov_deg, None, invented)
    found = find_scenes(Path(path), folders, photos_only=bool(depth))
    photos = [parse(entry.rgb) for entry in found.entries]
    sidecars = zip(
        found.entries,
        find_calibrations(folders, found.entries),
        find_validity_masks(photos, [] if depth else found.others),
        find_masks(folders, photos, found.others, masks),
        strict=True,
    )
    entries = [
        entry._replace(calibration=calibration, validity=valid, mask=mask or ("" if masks == NONE else entry.mask))
        for entry, calibration, valid, mask in sidecars
    ]
    entries, classes, label_warnings = attach_labels(folders, entries, photos, found.others, labels)
    reader = replace(reader, classes=classes)
    sample = take_sample(reader, entries)

    warnings = found.warnings + label_warnings
    if (file := entries[0].calibration) and file not in (sample.camera_origin, sample.unit_origin):
        warnings.append(f"{folders.root / file} holds no camera matrix that can be read, so it is not used")
    used = {file for entry in entries for file in (*entry.files, entry.calibration, entry.labels) if file}
    if depth and (unused := [n.path for n in found.others if n.suffix in PHOTO_SUFFIXES and n.path not in used]):
        example = folders.root / unused[0]
        warnings.append(
            f"{len(unused):,} pictures, such as {example}, are left out, for their names say they are no photos"
        )
    ignored = max(found.file_count - len(used.union(found.unpaired)), 0)
    return Source(replace(reader, borders=sample.borders), entries, sample, found.unpaired, warnings, ignored)


def as_source(source: Source | str | Path) -> Source:
    return source if isinstance(source, Source) else open_source(source)


def source_root(path: str | Path) -> Path:
    """The folder that a source's files are named from."""
    return Path(path).parent if Path(path).is_file() else Path(path)


def _invented_depth(folders: Folders, method: str | None, model: str | Path | None, seed: int) -> InventedDepth | None:
    if method != "estimate":
        if model:
            raise SettingError("--depth-model needs --depth estimate")
        return InventedDepth(method, seed) if method else None
    if model and Path(model).is_dir():
        return InventedDepth(method, model=f"./{folders.relative(Path(model).resolve())}")
    return InventedDepth(method, model=str(model or DEFAULT_MODEL))


def read_scene(
    rgb: str | Path,
    depth: str | Path,
    depth_unit: str | float | None = None,
    fov_deg: float = DEFAULT_FOV_DEG,
) -> Scene:
    """Read a photo and its depth map, with any calibration beside them, as `open_source` would."""
    photo, depth_map = Path(rgb), Path(depth)
    folders = Folders(Path(os.path.commonpath([photo.parent.resolve(), depth_map.parent.resolve()])))
    entry = Entry(scene_keys([photo.name])[0], folders.relative(photo), folders.relative(depth_map))
    (calibration,) = find_calibrations(folders, [entry])
    entry = entry._replace(
        rgb=str(rgb),
        depth=str(depth),
        calibration=calibration and folders.absolute(calibration),
        preset=recognise(folders, [entry.depth]).presets.get(entry.depth, ""),
    )
    reading = Reader(Path(), None if depth_unit is None else parse_unit(depth_unit), fov_deg).read(entry)
    if doubt := reading.doubt:
        raise InputError(f"{depth}: {doubt}")
    return reading.scene
