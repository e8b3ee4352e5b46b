"""Present an evaluation as a paper's figure, with a row for each photo and a column for each method."""

from pathlib import Path

import PIL.Image
import PIL.ImageDraw
import PIL.ImageFont

from uwsynth.evaluation.scoring import ScoredImage
from uwsynth.evaluation.summary import Evaluation
from uwsynth.evaluation.white_points import WHITE_KEY
from uwsynth.io.images import read_photo
from uwsynth.report.tables import heading, number_text

_TILE_PX, _GAP_PX, _FONT_PX, _LINE_PX = 400, 8, 26, 38


def to_figure(evaluation: Evaluation) -> PIL.Image.Image:
    """Return the chosen photos of every folder on white, each with its score, and with the references at the right."""
    titles = [*evaluation.method_names, *(["Reference"] if evaluation.reference else [])]
    rows = [_row(images) for images in evaluation.figure_rows]
    heights = [max(picture.height for picture, _ in row) + _LINE_PX for row in rows]
    pitch = _TILE_PX + _GAP_PX
    figure = PIL.Image.new("RGB", (len(titles) * pitch - _GAP_PX, _LINE_PX + sum(heights)), "white")
    for column, title in enumerate(titles):
        _write(figure, title, column * pitch, 0)
    top = _LINE_PX
    for row, height in zip(rows, heights, strict=True):
        for column, (picture, caption) in enumerate(row):
            figure.paste(picture, (column * pitch + (_TILE_PX - picture.width) // 2, top))
            _write(figure, caption, column * pitch, top + height - _LINE_PX)
        top += height
    return figure


def _row(images: list[ScoredImage]) -> list[tuple[PIL.Image.Image, str]]:
    """Return one photo's tiles with their captions."""
    tiles = [(_tile(image.task.path), _caption(image)) for image in images]
    if reference := images[0].task.reference:
        tiles.append((_tile(reference), ""))
    return tiles


def _caption(image: ScoredImage) -> str:
    """Quote the score that says the most of those that were measured."""
    scores = image.all_scores
    key = next(key for key in ("psnr", WHITE_KEY, "uiqm") if key in scores)
    return f"{heading(key)} {number_text(key, scores[key])}"


def _tile(path: Path) -> PIL.Image.Image:
    """Return a photo as wide as a tile, or narrower if it would be more than twice as high."""
    photo = PIL.Image.fromarray(read_photo(path))
    scale = _TILE_PX / max(photo.width, photo.height / 2)
    return photo.resize((max(round(scale * photo.width), 1), max(round(scale * photo.height), 1)), reducing_gap=3)


def _write(figure: PIL.Image.Image, text: str, left: int, top: int) -> None:
    """Centre a line of text on a tile, in a smaller font if it is too long."""
    text = " ".join(text.split())
    overflow = max(PIL.ImageFont.load_default(_FONT_PX).getlength(text) / _TILE_PX, 1)
    font = PIL.ImageFont.load_default(max(int(_FONT_PX / overflow), 1))
    PIL.ImageDraw.Draw(figure).text((left + _TILE_PX / 2, top + _LINE_PX / 2), text, "black", font, "mm")
