"""Read a table of the points in photos that should be white."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from uwsynth.core.error_context import naming
from uwsynth.errors import InputError
from uwsynth.evaluation.photo_names import PhotoNames
from uwsynth.io.text import read_table

WHITE_KEY = "white_deg"
"""The key of the white angle in reports."""
_COLUMNS = {
    "file": ("file", "filename", "image", "imagename", "photo", "path"),
    "x": ("x", "xpx", "column", "col"),
    "y": ("y", "ypx", "row"),
}
_NUMBER = re.compile(r"\+?\d{1,9}([.,]\d*)?([eE][+-]?0?\d)?")
# A spreadsheet may write 1073 as 1,073 or 1.073.
_GROUPED_OR_FRACTION = re.compile(r"\+?(1\d|[1-9])[.,]\d{3}")

Pixel = tuple[int, int]
"""The column and the row of a pixel, from 0 at the top left of the upright photo."""


class WhitePoint(NamedTuple):
    """One row of the table."""

    place: str
    """The table's path and the row's line, for messages."""
    photo: str
    """The photo's name, as the table gives it."""
    pixel: Pixel


def read_white_points(path: Path) -> list[WhitePoint]:
    """Read a CSV file with the columns file, x and y. Raise InputError if a row is incomplete or there is none."""
    points = []
    for line, cells in read_table(path, _COLUMNS):
        place = f"{path}, line {line}"
        with naming(place):
            if not cells["file"]:
                raise InputError("the photo's name is missing")
            x, y = _coordinate("x", cells["x"]), _coordinate("y", cells["y"])
            if 0 < max(x, y) < 1:
                raise InputError("x and y look like fractions of the photo; give them in pixels")
        points.append(WhitePoint(place, cells["file"], (int(x), int(y))))
    if not points:
        raise InputError(f"{path}: there are no points below its header")
    return points


def pixels_by_photo(points: Iterable[WhitePoint], folder: Path, names: Iterable[str]) -> dict[str, tuple[Pixel, ...]]:
    """Return the distinct points of each photo that has any, by its name. Raise InputError if a photo is missing."""
    photos, pixels = PhotoNames(folder, names), defaultdict(set)
    for point in points:
        with naming(point.place):
            pixels[photos.find(point.photo)].add(point.pixel)
    return {name: tuple(sorted(own)) for name, own in pixels.items()}


def _coordinate(axis: str, cell: str) -> float:
    if _GROUPED_OR_FRACTION.fullmatch(cell):
        raise InputError(f"{axis} is {cell}, which could be thousands or a fraction; write whole pixels, as in 1073")
    if not _NUMBER.fullmatch(cell):
        raise InputError(f"{axis} is {cell!r}; write a number of pixels from 0, as in 1073")
    return float(cell.replace(",", "."))
