"""The list of image metrics that `uwsynth evaluate` computes.

A metric joins the list through the `image_metric` decorator. The package imports every file in its folder, so each
process has the same list, and a new metric needs no edit elsewhere.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from uwsynth.core.arrays import Image
from uwsynth.errors import InputError

__all__ = ["image_metric"]


@dataclass(frozen=True)
class ImageMetric:
    """A function that scores one image, with what the reports need to know. `image_metric` describes the fields."""

    function: Callable[..., Any]
    headings: Mapping[str, str]
    needs_reference: bool
    lower_is_better: bool
    variants: tuple[str, ...]
    decimals: int
    order: int

    @property
    def name(self) -> str:
        """Return the key of the metric's main score, such as "psnr"."""
        return next(iter(self.headings))

    def score(self, image: Image, reference: Image | None, variant: str | None) -> dict[str, float]:
        """Return the image's scores by key. The reference and the variant are passed on if the function takes them."""
        images = (image, reference) if self.needs_reference else (image,)
        result = self.function(*images, variant=variant) if len(self.variants) > 1 else self.function(*images)
        values = result if len(self.headings) > 1 else [result]
        scores = dict(zip(self.headings, map(float, values), strict=True))
        for key, value in scores.items():
            if not math.isfinite(value):
                raise InputError(f"its {self.headings[key]} is {value}, and only finite scores can be averaged")
        return scores


_METRICS: list[ImageMetric] = []


def image_metric[Function: Callable[..., Any]](
    heading: str | Mapping[str, str],
    *,
    needs_reference: bool,
    lower_is_better: bool = False,
    variants: Iterable[str] = (),
    decimals: int = 4,
    order: int = 100,
) -> Callable[[Function], Function]:
    """Register a function as a metric, for the reports and as a public name of `uwsynth.metrics`.

    The function is called as ``function(image)`` or ``function(image, reference)``, with (height, width, 3) uint8 sRGB
    arrays that it must not change. It returns a finite number, whose key in JSON and CSV is the function's name.

    Args:
        heading: The score's name in tables, such as "PSNR". A function that returns a tuple of scores gives a mapping
            from the key of each score to its heading, in the same order and with the main score first.
        needs_reference: Whether the function compares the image with a reference.
        lower_is_better: Whether a comparison table marks the lowest main score as the best, and not the highest.
        variants: The names of the metric's definitions, with the default first. Reports state the one that was used.
            If there are several, the function takes the name as `variant`, and `uwsynth evaluate` can choose it.
        decimals: The number of decimal places in tables. JSON and CSV hold every digit.
        order: The metric's place in reports. Metrics of equal order are sorted by name.

    Returns:
        A decorator that returns the function unchanged.

    Raises:
        ValueError: Another metric has a score with the same key.
    """

    def register(function: Function) -> Function:
        headings = {function.__name__: heading} if isinstance(heading, str) else heading
        for key in headings:
            if other := find_metric(key):
                raise ValueError(f"{function.__module__}: {other.function.__module__} already has the metric {key}")
        metric = ImageMetric(function, headings, needs_reference, lower_is_better, tuple(variants), decimals, order)
        _METRICS.append(metric)
        _METRICS.sort(key=lambda each: (each.order, each.name))
        return function

    return register


def image_metrics(*, has_reference: bool = True) -> list[ImageMetric]:
    """Return the metrics in the order of the reports. Without a reference, those that need one are left out."""
    return [metric for metric in _METRICS if has_reference or not metric.needs_reference]


def find_metric(key: str) -> ImageMetric | None:
    """Return the metric that gives the score with this key, or None if there is none."""
    return next((metric for metric in _METRICS if key in metric.headings), None)
