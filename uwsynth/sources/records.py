"""What a corpus records of a scene, so that it can read the scene again and tell whether its files have changed."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from uwsynth.core.scene import Border, Intrinsics, Scene
from uwsynth.errors import InputError
from uwsynth.io.archives import read_frame
from uwsynth.io.files import read_bytes
from uwsynth.sources.entry import Entry
from uwsynth.sources.identity import photo_identity
from uwsynth.sources.invented_depth import InventedDepth
from uwsynth.sources.label_reading import read_annotation
from uwsynth.sources.reader import Reader, Reading, calibration_of


def files_checksum(root: Path, entry: Entry) -> str:
    """Return a checksum that changes when any file of the scene does. Corpora store it, so its method is fixed."""
    if entry.is_in_archive:
        parts = [array.tobytes() for array in read_frame(root / entry.rgb, entry.frame) if array is not None]
    else:
        parts = [read_bytes(root / file) for file in entry.files]
    if entry.listed_as:
        corners, kinds, *_ = read_annotation(root, entry, (1, 1))
        parts.append(repr((corners.tolist(), kinds)).encode())
    if entry.calibration:
        camera, *numbers, _ = calibration_of(root, entry)  # Stored checksums leave the field of view out.
        parts.append(repr([*(camera or ()), *numbers]).encode())
    value = 0
    for part in parts:
        value = zlib.crc32(part, value)
    return f"crc32:{value:08x}"


def shapes_checksum(root: Path, entry: Entry) -> str:
    """Return a checksum of a scene's COCO outlines and keypoints, which `files_checksum` leaves out."""
    if not entry.listed_as:
        return ""
    annotation = read_annotation(root, entry, (1, 1))
    shapes = json.dumps([annotation.outlines, annotation.keypoints], default=_as_plain_data)
    return f"crc32:{zlib.crc32(shapes.encode()):08x}"


def describe_scene(reader: Reader, entry: Entry, reading: Reading) -> dict[str, Any]:
    """Return the "source" record of a pair's metadata line.

    It holds all that `read_described` needs to read the scene again, whatever the presets of a later release say.

    Args:
        reader: The reader of the scene's source.
        entry: The scene's files.
        reading: What the reader made of them.

    Returns:
        Plain data that can be written as JSON.
    """
    return {
        **entry.to_dict(),
        "invented_depth": reader.invented_depth and reader.invented_depth.to_dict(),
        "depth_unit": reading.depth_unit,
        "depth_flip": reader.depth_flip or "none",
        "along_ray": reader.along_ray,
        "through_water": reader.through_water,
        "intrinsics": list(map(float, reading.scene.intrinsics or ())),
        "border": reading.scene.border,
        "outdoor": {None: "", True: "yes", False: "no"}[reading.scene.outdoor],
        "checksum": files_checksum(reader.root, entry),
        "shapes_checksum": shapes_checksum(reader.root, entry),
        "photo": photo_identity(reading.scene.rgb),
    }


def read_described(root: Path, described: Mapping[str, Any], with_boxes: bool = False) -> Scene:
    """Read a scene again, as `describe_scene` recorded it.

    Args:
        root: The source's folder.
        described: The record.
        with_boxes: Whether to read the labels even if the depth does not depend on them. The record has no class
            list, so every class is -1.

    Returns:
        The scene as it was when the pair was rendered.

    Raises:
        InputError: The scene's files are missing or have changed.
    """
    entry = Entry(**{name: described[name] for name in Entry._fields if name in described})
    invented = described["invented_depth"] and InventedDepth(**described["invented_depth"])
    reader = Reader(
        root,
        described["depth_unit"],
        invented_depth=invented,
        classes=() if with_boxes or (invented and invented.follows_boxes) else None,
        depth_flip=described.get("depth_flip"),
        along_ray=described.get("along_ray", False),
        through_water=described.get("through_water", False),
    )
    if files_checksum(root, entry) != described["checksum"]:
        raise InputError(f"{root / entry.rgb}: this scene's files have changed since the pair was rendered")
    return replace(
        reader.read(entry, Intrinsics(*described["intrinsics"])).scene,
        border=Border(*described["border"]),
        outdoor={"": None, "yes": True, "no": False}[described["outdoor"]],
    )


def _as_plain_data(shape: Any) -> Any:
    return shape.tolist() if isinstance(shape, np.ndarray) else asdict(shape)
