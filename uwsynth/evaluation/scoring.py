"""Compute every registered metric for one image file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import PIL.Image

from uwsynth.core.arrays import Doubles, Image
from uwsynth.core.error_context import naming
from uwsynth.core.pixels.size import check_size
from uwsynth.errors import unknown
from uwsynth.evaluation.white_points import WHITE_KEY, Pixel
from uwsynth.io.images import read_photo
from uwsynth.metrics.checks import check_variant
from uwsynth.metrics.realism import realism_statistics
from uwsynth.metrics.registry import image_metrics
from uwsynth.metrics.white import white_angle


@dataclass(frozen=True)
class Settings:
    """How images are scored. An unknown variant raises SettingError."""

    chosen_variants: Mapping[str, str] = field(default_factory=dict)
    """Variants by the name of their metric, such as ``{"psnr": "grey"}``. Other metrics use their default."""
    size: tuple[int, int] | None = None
    """The (width, height) in pixels to resize each image to. A side of 0 keeps the aspect ratio."""

    def __post_init__(self) -> None:
        metrics = {metric.name: metric for metric in image_metrics() if metric.variants}
        for name, variant in self.chosen_variants.items():
            if name not in metrics:
                raise unknown("metric with variants", name, metrics)
            check_variant(metrics[name].headings[name], variant, metrics[name].variants)

    @property
    def variants(self) -> dict[str, str]:
        """Return the variant of each metric that has one, by the metric's name."""
        defaults = {metric.name: metric.variants[0] for metric in image_metrics() if metric.variants}
        return defaults | dict(self.chosen_variants)


class Task(NamedTuple):
    """One image file, and what to compute for it."""

    path: Path
    """The image file."""
    reference: Path | None = None
    """The file of the true image, for the metrics that need one."""
    wants_scores: bool = True
    """Whether to compute the image metrics."""
    wants_statistics: bool = False
    """Whether to compute the realism statistics."""
    white_pixels: tuple[Pixel, ...] = ()
    """The points that should be white."""


class ScoredImage(NamedTuple):
    """The results for one image file."""

    task: Task
    """What was asked for."""
    width: int
    """The width in pixels at which the image was scored."""
    height: int
    """The height in pixels at which the image was scored."""
    scores: dict[str, float]
    """The scores by key, in the order of the reports."""
    statistics: Doubles | None
    """The (8,) realism statistics, if the task asked for them."""
    stored_size: tuple[int, int]
    """The upright (width, height) in pixels before any resizing. The white points are measured at this size."""
    white_angles: list[float]
    """The angle in degrees from grey at each of the task's white points."""

    @property
    def all_scores(self) -> dict[str, float]:
        """Return the scores, and the mean white angle if the image has white points."""
        return self.scores | ({WHITE_KEY: float(np.mean(self.white_angles))} if self.white_angles else {})


def score_file(settings: Settings, task: Task) -> ScoredImage:
    """Read a task's files and compute what it asks for. An InputError names the file that cannot be scored."""
    image = read_photo(task.path)
    stored_size = image.shape[1], image.shape[0]
    with naming(task.path):
        white_angles = [white_angle(image, *pixel) for pixel in task.white_pixels]
    image = _resized(image, task.path, settings.size)
    reference = _resized(read_photo(task.reference), task.reference, settings.size) if task.reference else None
    scores: dict[str, float] = {}
    if task.wants_scores:
        variants = settings.variants
        with naming(task.path):
            for metric in image_metrics(has_reference=reference is not None):
                scores |= metric.score(image, reference, variants.get(metric.name))
    statistics = realism_statistics(image) if task.wants_statistics else None
    return ScoredImage(task, image.shape[1], image.shape[0], scores, statistics, stored_size, white_angles)


def _resized(image: Image, path: Path, size: tuple[int, int] | None) -> Image:
    if not size:
        return image
    aspect = image.shape[1] / image.shape[0]
    width = size[0] or max(round(size[1] * aspect), 1)
    height = size[1] or max(round(size[0] / aspect), 1)
    with naming(path):
        check_size(width, height)
    # Bicubic is Pillow's default, so the scores match those of other scripts that resize with Pillow.
    return np.array(PIL.Image.fromarray(image).resize((width, height), PIL.Image.Resampling.BICUBIC))
