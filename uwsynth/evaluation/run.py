"""Run one whole evaluation, from the paths of images and boxes to everything that a report says."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from uwsynth import __version__
from uwsynth.core.pixels.size import parse_size
from uwsynth.errors import SettingError
from uwsynth.evaluation.folders import score_folders
from uwsynth.evaluation.label_sets import score_detections
from uwsynth.evaluation.photo_names import PhotoNames
from uwsynth.evaluation.scoring import Settings
from uwsynth.evaluation.summary import Evaluation
from uwsynth.evaluation.white_points import read_white_points
from uwsynth.sources.image_sets import list_images

_MAX_FIGURE_PHOTOS = 40


def run_evaluation(
    images: Sequence[Path] = (),
    *,
    reference: Path | None = None,
    realism: Path | None = None,
    white: Path | None = None,
    size: str | None = None,
    names: Sequence[str] = (),
    photos: Sequence[str] = (),
    detections: Path | None = None,
    labels: Path | None = None,
    classes: Path | None = None,
    workers: int | None = None,
    progress: Callable[[int, int], None] | None = None,
    variants: Mapping[str, str] | None = None,
) -> Evaluation:
    """Score images with every registered metric, or detections by mAP, or both.

    Args:
        images: Folders or files. Each later one is compared with the first.
        reference: The true images, with the same names, for the metrics that need them.
        realism: Real underwater photos, from which the realism distance is measured.
        white: A CSV file of the points that should be white, with the columns file, x and y in pixels.
        size: The size in pixels at which images are scored: "640x480", "640x" to keep the aspect ratio, or "256".
        names: What a comparison table and a figure call each of `images`. By default it is the folder's name.
        photos: The names of the photos that a figure shows, at most 40. Each folder must have them.
        detections: A detector's boxes with their scores, as a YOLO or VOC folder or a COCO file.
        labels: The true boxes, in one of the same forms.
        classes: The file of YOLO's class names. By default it is searched for beside the boxes.
        workers: The number of processes. The default is one for each core.
        progress: Called with the number of images done and their total.
        variants: The variant of a metric by its name, such as ``{"psnr": "grey"}``.

    Returns:
        The scores, with the warnings that were given on the way.

    Raises:
        SettingError: There is nothing to score, or an argument lacks another one that it needs.
        InputError: A file cannot be scored, or has no partner.
    """
    if bool(detections) != bool(labels) or (classes and not labels):
        raise SettingError("mAP needs both `detections` and `labels`")
    if not images and not detections:
        raise SettingError("nothing to score; name a folder of images, or give `detections` and `labels`")
    for name, value in (("`reference`", reference), ("`realism`", realism), ("`white`", white), ("`size`", size)):
        if value and not images:
            raise SettingError(f"{name} is about images; name a folder of them too")
    if names and len(names) != len(images):
        raise SettingError(f"`names` needs one name for each folder, in this order: {', '.join(map(str, images))}")
    if len(photos) > _MAX_FIGURE_PHOTOS:
        raise SettingError(f"`photos` names {len(photos)} photos, and a figure holds {_MAX_FIGURE_PHOTOS} at most")
    points = read_white_points(white) if white else []
    settings = Settings(dict(variants or {}), size=None if size is None else parse_size(size))
    with _kept_warnings() as warned:
        shown = [_find_photos(folder, photos) for folder in images] if photos else []
        scored_boxes = score_detections(detections, labels, classes) if detections and labels else None
        folders, real = score_folders(images, settings, reference, realism, workers, progress, points)
    return Evaluation(__version__, settings, folders, reference, real, scored_boxes, warned, white, names, shown)


def _find_photos(folder: Path, photos: Sequence[str]) -> list[str]:
    """Return the names that a folder has for the photos. This comes before the scoring, so a mistake shows at once."""
    return list(map(PhotoNames(folder, list_images(folder)).find, photos))


@contextmanager
def _kept_warnings() -> Iterator[list[str]]:
    """Show each warning once, and keep it for the report."""
    kept: list[str] = []
    show = warnings.showwarning

    def keep(message: Warning | str, *arguments: Any, **keywords: Any) -> None:
        if str(message) not in kept:
            kept.append(str(message))
            show(message, *arguments, **keywords)

    with warnings.catch_warnings(action="always", category=UserWarning):
        warnings.showwarning = keep
        yield kept
