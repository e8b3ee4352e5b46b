"""Make a labelled contact sheet, to look at a recipe before rendering a corpus with it."""

import io
import warnings
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import PIL.ExifTags
import PIL.Image
import PIL.ImageDraw
import PIL.ImageFont

from uwsynth.core.arrays import Image
from uwsynth.core.scene import Scene
from uwsynth.cpu.render import Pair, render
from uwsynth.errors import InputError, SettingError, SkippedInputWarning
from uwsynth.io.files import SHEET_SIGNATURE, is_replaceable, write_bytes
from uwsynth.recipes.recipe import Recipe
from uwsynth.sources.sampling import evenly_spaced
from uwsynth.sources.source import Source
from uwsynth.water.types import WATER_TYPES

__all__ = ["lay_out", "preview", "save_sheet", "thumbnail"]

_TILE_PX, _CAPTION_PX, _GAP_PX = 300, 22, 4
_RENDERS_PER_ROW, _MAX_TILES, _CAPTION_CHARACTERS = 5, 600, 34
EVERY_WATER: dict[str, Any] = {"water_types": WATER_TYPES, "trim": True}
"""The changes to the "plain" recipe that show every water type."""
Tile = tuple[str, PIL.Image.Image]
"""A caption and its image."""


def preview(
    source: Source, recipe: Recipe | None = None, scenes: int = 3, variants: int | None = None, seed: int = 0
) -> PIL.Image.Image:
    """Return a contact sheet of some scenes, each beside the first renders that a corpus would hold.

    Args:
        source: The RGB-D scenes, from `open_source`.
        recipe: The recipe to show. By default, the sheet shows the "plain" recipe in all ten water types.
        scenes: The number of scenes, which are spread evenly over the source.
        variants: The number of renders of each scene. By default there are five, or one for each water type if the
            recipe names several.
        seed: The seed for the recipe's draws.

    Returns:
        An RGB image. Each row has the clear scene and up to five renders, with their water type, depth and range.

    Raises:
        SettingError: The sheet would have no scene, no variant, or more than 600 images.

    Example:
        >>> import uwsynth as uw
        >>> from uwsynth.sheet import preview, save_sheet
        >>> sheet = preview(uw.open_source("examples/rgbd"), uw.Recipe("plain", size="320x"), scenes=1, variants=2)
        >>> save_sheet(sheet, "preview.jpg")
    """
    recipe = recipe or Recipe("plain", **EVERY_WATER)
    source.check_true_range(recipe)
    one_per_water_type = recipe.names_water_types and len(recipe.water_types) > 1
    if variants is None:
        variants = len(recipe.water_types) if one_per_water_type else _RENDERS_PER_ROW
    if min(scenes, variants) < 1 or min(scenes, len(source)) * (variants + 1) > _MAX_TILES:
        raise SettingError(f"a sheet needs a scene and a variant, and holds {_MAX_TILES} pictures at most")
    rows: list[Sequence[Tile]] = []
    for scene in islice(spread_scenes(source, scenes), scenes):
        batch = recipe.draw_batch(seed, [scene.key] * variants, range(variants))
        if one_per_water_type:
            batch.sort(key=lambda conditions: WATER_TYPES.index(conditions.water_type))
        tiles = []
        for conditions in batch:
            pair = render(scene, conditions)
            tiles.append((_caption(pair), thumbnail(pair.underwater)))
        clear = (scene.key, thumbnail(pair.neutral))
        for start in range(0, variants, _RENDERS_PER_ROW):
            rows.append([clear, *tiles[start : start + _RENDERS_PER_ROW]])
    return lay_out(rows)


def checked_sheet_format(path: Path) -> str:
    """Return "png" or "jpeg" for a path. Raise SettingError for another suffix, or for a file that is not a sheet."""
    image_format = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg"}.get(path.suffix.lower())
    if not image_format:
        raise SettingError(f"{path}: a sheet is saved as .png or .jpg")
    if not is_replaceable(path, SHEET_SIGNATURE):
        raise SettingError(f"{path} exists and is no earlier sheet; choose another name")
    return image_format


def save_sheet(sheet: PIL.Image.Image, path: str | Path) -> None:
    """Write a contact sheet to a file, with a mark that lets uwsynth recognise it later.

    Args:
        sheet: The image from `preview` or `lay_out`.
        path: A .png or .jpg file. Its folder is created, and an earlier sheet is replaced.

    Raises:
        SettingError: The path has another suffix, or it holds a file that is not a sheet.
    """
    path = Path(path)
    image_format = checked_sheet_format(path)
    exif = PIL.Image.Exif()
    exif[PIL.ExifTags.Base.Software] = SHEET_SIGNATURE.decode()
    stream = io.BytesIO()
    sheet.save(stream, image_format, exif=exif, quality=88, compress_level=1)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_bytes(path, stream.getvalue())


def spread_scenes(source: Source, count: int) -> Iterator[Scene]:
    """Yield about `count` scenes spread evenly over a source, then the rest. Warn of each that cannot be read."""
    for entry in evenly_spaced(source.entries, count):
        try:
            yield source.reader.read(entry).scene
        except InputError as error:
            warnings.warn(str(error), SkippedInputWarning, stacklevel=3)


def _caption(pair: Pair) -> str:
    conditions, range_m = pair.conditions, pair.range_scale * pair.in_air.median_range_m
    light = f"{conditions.camera_depth_m:.1f} m deep" if conditions.daylight else "no daylight"
    return f"{conditions.water_type}   {light}   {range_m:.1f} m away"


def thumbnail(image: Image) -> PIL.Image.Image:
    """Shrink an image to fit a tile of a contact sheet.

    Args:
        image: A (height, width, 3) uint8 sRGB array.

    Returns:
        A Pillow image with the same aspect ratio and at most 300 pixels a side.
    """
    picture = PIL.Image.fromarray(image)
    picture.thumbnail((_TILE_PX, _TILE_PX))
    return picture


def lay_out(rows: Sequence[Sequence[Tile]]) -> PIL.Image.Image:
    """Arrange captioned images in a grid.

    Args:
        rows: The rows, each a sequence of (caption, image) pairs with images from `thumbnail`. The last 34 characters
            of a caption are shown.

    Returns:
        An RGB image with a dark background, and with each caption below its image.
    """
    heights = [max(picture.height for _, picture in row) + _CAPTION_PX + _GAP_PX for row in rows]
    width = max(map(len, rows)) * (_TILE_PX + _GAP_PX) + _GAP_PX
    sheet = PIL.Image.new("RGB", (width, sum(heights) + _GAP_PX), "#181818")
    draw, font, top = PIL.ImageDraw.Draw(sheet), PIL.ImageFont.load_default(15), _GAP_PX
    for row, height in zip(rows, heights, strict=True):
        for column, (caption, picture) in enumerate(row):
            left = _GAP_PX + column * (_TILE_PX + _GAP_PX)
            sheet.paste(picture, (left, top))
            draw.text((left + 2, top + picture.height + 2), caption[-_CAPTION_CHARACTERS:], "#e8e8e8", font)
        top += height
    return sheet
